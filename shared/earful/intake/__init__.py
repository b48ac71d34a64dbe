"""The one gate for comments, feedback and articles, wherever they come from. Passing it twice changes nothing."""
