"""What an operation says about itself: its parameters, inputs, outputs and parts."""
