"""What the screens need for schedules: summaries, calendars, the form, and the notebooks behind them."""
