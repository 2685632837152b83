"""What the dashboard and the report share: the view of a day, its styles and the CSV export."""
