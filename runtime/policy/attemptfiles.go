package policy

import (
	"path"
	"slices"
	"strings"
)

// The rules about which files an attempt holds.
const (
	// LargeFile is broken by a new file of more than [MaxNewFile] bytes.
	LargeFile Rule = "large"
	// LeftOut is broken by work that a commit cannot hold, such as an edit in a submodule.
	LeftOut Rule = "left_out"
	// LinkOut is broken by a symbolic link that leads out of the repository.
	LinkOut Rule = "link_out"
	// Unignored is broken by a change that makes git stop ignoring a file in the user's checkout.
	Unignored Rule = "unignored"
	// WrongBase is broken by work that was done on another commit than the task's, and conflicts with the task's files.
	WrongBase Rule = "wrong_base"
)

// ExecutorCanMend reports whether work that breaks the rule goes back to its executor before a person is asked.
func (r Rule) ExecutorCanMend() bool {
	return slices.Contains([]Rule{LargeFile, LeftOut, LinkOut, Unignored, WrongBase}, r)
}

// MaxNewFile is the size of the largest new file that a task may add without its plan saying so.
const MaxNewFile = 10_000_000

// namesFile reports whether a task's text or scope names a file. The text may use the file's path, or its name alone if
// that has an extension. The scope may use its path, or a glob for its extension. A scope that only covers the file's
// folder does not name it.
func namesFile(file, taskText string, scope []string) bool {
	for _, word := range textWord().FindAllString(taskText, -1) {
		word = strings.TrimRight(word, "./'") // The word may be quoted, or end a sentence.
		word = strings.TrimLeft(word, "'")
		word = strings.TrimPrefix(word, "./")
		if word == file || (word == path.Base(file) && path.Ext(file) != "") {
			return true
		}
	}
	return slices.ContainsFunc(scope, func(entry string) bool {
		byExtension := path.Ext(entry) != "" && path.Ext(entry) == path.Ext(file)
		return path.Clean(entry) == file || (byExtension && covers(entry, file))
	})
}
