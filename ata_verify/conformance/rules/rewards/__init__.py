"""What every rule that depends only on each control's rewards shares: statistics, options, formulas and trials."""
