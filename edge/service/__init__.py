"""What keeps a rig running all day: supervision, health, controls and set-up."""
