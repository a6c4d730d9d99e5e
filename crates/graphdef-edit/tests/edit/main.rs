mod binding;
mod cutting;
mod inlining;
mod profiles;
mod properties;
mod shapes;
mod text;
