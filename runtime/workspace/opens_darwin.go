package workspace

// openLog notes nothing on macOS, where only root may learn which files are opened.
type openLog struct{}

func logOpens(string, *layout) *openLog { return nil }

func (*openLog) end() map[string]bool { return nil }
