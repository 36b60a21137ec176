"""From vectors to evidence on pairs and a tree of groups. Nothing here is trained."""
