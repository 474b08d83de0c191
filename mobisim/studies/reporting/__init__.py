"""`report`, and the tables, charts and exports of a run or a study."""
