package tree

// A Mark is always zero on macOS, where one process cannot read another's limits.
type Mark uint64

// NewMark returns no mark.
func NewMark(uint64) Mark { return 0 }

// Apply has nothing to apply.
func (Mark) Apply() error { return nil }

// Marked is false of every process.
func Marked(int) bool { return false }

// IsOn is false of every process.
func (Mark) IsOn(int) bool { return false }
