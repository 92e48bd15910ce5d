package policy

import (
	"path"
	"slices"
	"strings"
)

// This file reads the English text of a task, to see whether the task asks for a change to a file that the checks use,
// such as a test script.

const (
	changingVerbs = `change changes changed changing update updates updated updating edit edits edited modify modifies
		modified adjust adjusts adjusted rewrite rewrites rewritten replace replaces replaced switch switches migrate
		migrates rename renames renamed move moves extend extends fix fixes add adds remove removes removed delete drop
		drops convert point configure register wire`
	// objectEnders end the object of a verb. In "fix the bug so that check.sh passes", the script is not what changes.
	objectEnders = "so until and pass passes passing without"
)

// ForeseesCheckChange reports whether a task says that it changes a file through which the checks run. It does if its
// scope names exactly that file. It also does if its text applies a verb such as "update" to the file's name, and does
// not negate that verb.
//
// A manifest such as package.json is usually in scope so that dependencies can be added. For a manifest, therefore,
// only the text counts, and the same clause must also speak of scripts or of the tests' configuration.
func ForeseesCheckChange(file, taskText string, scope []string) bool {
	isManifest := IsManifest(file)
	if !isManifest && slices.ContainsFunc(scope, func(entry string) bool { return path.Clean(entry) == file }) {
		return true
	}
	text := strings.ToLower(strings.ReplaceAll(taskText, "’", "'"))
	for _, clause := range clauseEnd().Split(text, -1) {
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

// saysFileChanges reports whether a clause applies a verb of change to a file. The file's name is either in the verb's
// object, as in "update check.sh", or comes shortly before the verb, as in "check.sh must be updated".
func saysFileChanges(words []string, file string) bool {
	const maxWordsToVerb = 4 // A verb may come this many words after the name.
	const maxWordsToPass = 3 // "Passes" may come this many words after the name.
	inObject := false        // A verb of change has been read, and its object has not ended.
	nameAt := -1             // It is the index of the file's name, or -1 if this phrase has not had the name.
	for i, word := range words {
		switch {
		case inList(negations, word):
			return false
		case word == path.Base(file) || strings.TrimPrefix(word, "./") == file:
			following := words[i+1 : min(len(words), i+1+maxWordsToPass)]
			mustPass := slices.ContainsFunc(following, func(next string) bool { return inList("pass passes passing", next) })
			if inObject && !mustPass {
				return true
			}
			nameAt = i
		case inList(changingVerbs, word):
			if nameAt >= 0 && i-nameAt <= maxWordsToVerb {
				return true
			}
			inObject = true
		case word == "and" && i+1 < len(words) && !inList("run make keep ensure verify", words[i+1]):
			// This "and" does not start other work, so the verb's object goes on.
		case inList(objectEnders, word):
			inObject = false
			nameAt = -1
		}
	}
	return false
}
