"""Knowledge-based collaborative filtering (Singh et al., 2021): five parts, and `kcf`, which combines them."""
