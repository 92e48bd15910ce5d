package policy

import (
	"path"
	"slices"
	"strings"
)

const (
	changingVerbs = `change changes changed changing update updates updated updating edit edits edited modify modifies
		modified adjust adjusts adjusted rewrite rewrites rewritten replace replaces replaced switch switches migrate
		migrates rename renames renamed move moves extend extends fix fixes add adds remove removes removed delete drop
		drops convert point configure register wire`
	// checkingWords end the object of a verb. In "fix the bug so that check.sh passes", the script is not what changes.
	checkingWords = "so until and pass passes passing without"
)

// ForeseesCheckChange reports whether a task says that it changes a file through which the checks run. It does if its
// scope names exactly that file, or if its text has a verb such as "update", not negated, that reaches the file's name.
//
// A manifest is usually in scope for its dependencies, so for one of those only the text counts, and it must also
// speak of scripts or of the tests' configuration.
func ForeseesCheckChange(file, taskText string, scope []string) bool {
	isManifest := IsManifest(file)
	if !isManifest && slices.ContainsFunc(scope, func(entry string) bool { return path.Clean(entry) == file }) {
		return true
	}
	for _, clause := range clauseEnd().Split(strings.ToLower(strings.ReplaceAll(taskText, "’", "'")), -1) {
		words := textWord().FindAllString(clause, -1)
		for i, word := range words {
			words[i] = strings.TrimSuffix(strings.TrimRight(word, "."), "'s")
		}
		aboutChecks := slices.ContainsFunc(words, func(word string) bool {
			return inList("script scripts test tests runner config configuration lint pytest jest", word)
		})
		if (!isManifest || aboutChecks) && saysFileChanges(words, strings.ToLower(file)) {
			return true
		}
	}
	return false
}

// saysFileChanges reports whether a clause has a verb of change whose object is a file's name, or that closely follows
// the name.
func saysFileChanges(words []string, file string) bool {
	inReach := false        // A verb of change has been read, and its object has not ended.
	sinceName := len(words) // This counts the words since the file's name. It exceeds i if the name has not been read.
	for i, word := range words {
		sinceName++
		switch {
		case inList(negations, word):
			return false
		case word == path.Base(file) || strings.TrimPrefix(word, "./") == file:
			passes := slices.ContainsFunc(words[i+1:min(len(words), i+4)], func(next string) bool {
				return inList("pass passes passing", next)
			})
			if inReach && !passes {
				return true
			}
			sinceName = 0
		case inList(changingVerbs, word):
			// This covers "check.sh must be updated" and "in the Makefile, replace …".
			if sinceName <= 4 && sinceName <= i {
				return true
			}
			inReach = true
		// An "and" continues the verb's object, unless it starts other work.
		case word == "and" && i+1 < len(words) && !inList("run make keep ensure verify", words[i+1]):
		case inList(checkingWords, word):
			inReach, sinceName = false, len(words)
		}
	}
	return false
}
