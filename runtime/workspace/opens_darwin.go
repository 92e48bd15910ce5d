package workspace

// openLog would record which files are opened. It records nothing on macOS, where only root may learn that.
type openLog struct{}

func logOpens(string, *layout) *openLog { return nil }

func (*openLog) end() map[string]bool { return nil }
