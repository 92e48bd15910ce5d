package tree

// A Mark identifies the processes of one tree. Linux stores it in a resource limit, which children inherit. On macOS
// one process cannot read another's limits, so a Mark is always zero.
type Mark uint64

// NewMark returns no mark.
func NewMark(uint64) Mark { return 0 }

// Apply has nothing to apply.
func (Mark) Apply() error { return nil }

// Marked reports false for every process.
func Marked(int) bool { return false }

// IsOn reports false for every process.
func (Mark) IsOn(int) bool { return false }
