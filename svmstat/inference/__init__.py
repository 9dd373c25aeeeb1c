"""How sure a fit is: intervals for weights and lines, stability and importance."""
