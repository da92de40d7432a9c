"""Reading the trail: search, verification, proofs, replay and exports."""
