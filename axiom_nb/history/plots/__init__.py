"""Each plot is a query in store/sql/history.sql and a chart of its rows."""
