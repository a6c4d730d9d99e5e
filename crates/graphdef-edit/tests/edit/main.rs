mod binding;
mod cutting;
mod inlining;
mod properties;
mod shapes;
mod text;
