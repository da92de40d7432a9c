"""The Faust agents `classify`, `decide` and `sink`, each in an app and a consumer group of its own."""
