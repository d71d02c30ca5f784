"""Who takes part: studies, teams, participants, consent, the audit trail and spreadsheets."""
