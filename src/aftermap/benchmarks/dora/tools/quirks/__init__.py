"""Published behaviour that is wrong for real work, and kept because it decides a value. Nothing else imports it."""
