package config

// BuiltinWorkflows lists the names that the key `workflow` takes.
func BuiltinWorkflows() []string { return []string{team, solo, coordinator} }
