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
)

// MaxNewFile is the size of the largest new file that a task may add without its plan saying so.
const MaxNewFile = 10_000_000

// namesFile reports whether a task's text or scope names a file. A scope names it by its path, or by a glob for
// its extension. A scope that only covers the file's folder does not.
func namesFile(file, taskText string, scope []string) bool {
	for _, word := range textWord().FindAllString(taskText, -1) {
		word = strings.Trim(word, ".'")
		if word == file || (word == path.Base(file) && path.Ext(file) != "") {
			return true
		}
	}
	return slices.ContainsFunc(scope, func(entry string) bool {
		byExtension := path.Ext(entry) != "" && path.Ext(entry) == path.Ext(file)
		return path.Clean(entry) == file || (byExtension && covers(entry, file))
	})
}
