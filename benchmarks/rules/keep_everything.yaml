# Fills a session with every result kept, which is the most that a history can hold.
version: 1
keep_results: "*"
