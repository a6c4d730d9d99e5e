mod binding;
mod cutting;
mod freezing;
mod inlining;
mod profiles;
mod properties;
mod shapes;
mod text;
