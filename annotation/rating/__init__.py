"""What happens while a person rates: joining, leasing a task, and storing the answer."""
