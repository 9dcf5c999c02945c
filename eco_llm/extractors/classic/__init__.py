"""The four components of the ECO Bank paper (Xu et al., 2022)."""
