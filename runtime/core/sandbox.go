package core

// Sandbox lists what the user has opened in the sandbox, beyond what it allows by default.
type Sandbox struct {
	Read  []string `json:"read,omitempty"`  // files, folders and sockets
	Write []string `json:"write,omitempty"` // files and folders
	Env   []string `json:"env,omitempty"`   // names of secret variables; a name may hold "*"
	Hosts []string `json:"hosts,omitempty"` // such as "docs.rs", "*.example.com" or "localhost:5432"
}
