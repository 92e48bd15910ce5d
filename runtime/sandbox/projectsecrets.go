package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/proc"
)

// The sandbox can read some folders outside the checkout, such as another project of the user's that is on the PATH.
// This file finds the credentials in such a folder, and hides them.

var (
	// secretFiles are the names of files that hold credentials.
	secretFiles = []string{
		".env", ".env.*", ".envrc", ".dev.vars", ".npmrc", ".pypirc", ".netrc", ".pgpass", ".git-credentials",
		"id_rsa", "id_ecdsa", "id_ed25519", "master.key", "*.p12", "*.pfx", "*.tfstate*", "*.tfvars", "kubeconfig",
		"credentials", "credentials.json", "credentials.toml", "secrets.json", "secrets.toml", "secrets.y*ml",
	}
	// secretFolders are hidden whole. A project's git folder may hold a token, a stash, or a secret in its history.
	secretFolders = []string{".git", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".secrets", ".terraform"}
	// settingsExtensions are those of the files that are hidden if their text holds a credential.
	settingsExtensions = []string{
		"", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".xml", ".txt", ".sh", ".local",
		".pem", ".key", ".env",
	}
	// packageFolders hold downloaded packages or build output. They are large, and are not searched.
	packageFolders = []string{"node_modules", "site-packages", "gems", "target", "__pycache__"}
)

// A secretSearch is the result of searching a folder for secrets.
type secretSearch struct {
	paths []string // paths are the files and folders that hold secrets.
	// modTimes has the modification time of each folder and file that decided the result. It is empty if the result
	// must not be reused.
	modTimes map[string]time.Time
}

// isCurrent reports whether another search would have the same result. It is much quicker than a search.
func (s secretSearch) isCurrent() bool {
	for path, modified := range s.modTimes {
		if !modificationTime(path).Equal(modified) {
			return false
		}
	}
	return len(s.modTimes) > 0
}

// modificationTime is the zero time for a file that is missing.
func modificationTime(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// projectSecrets has the last search of each extra folder that the sandbox can read.
var projectSecrets surveyCache[secretSearch]

// hideProjectSecrets hides the credentials in a folder that the sandbox can read.
func (b *builder) hideProjectSecrets(dir string) {
	search := projectSecrets.get(proc.ResolveSymlinks(dir), func(root string, last secretSearch) secretSearch {
		if last.isCurrent() {
			return last
		}
		return findProjectSecrets(root)
	})
	for _, path := range search.paths {
		b.add(path, Hide)
	}
}

// findProjectSecrets searches a folder at every depth, except in packageFolders. A file or a folder is a secret if its
// name is in secretFiles or secretFolders. If git tracks any file below root, an untracked settings file is also a
// secret if its text holds a credential. The text of tracked files is not searched, because a build may need the
// project's own manifests and test data.
func findProjectSecrets(root string) secretSearch {
	if !isFolder(root) {
		return secretSearch{}
	}
	var paths []string
	modTimes := map[string]time.Time{}
	project := checkoutSurvey{root: root}
	if gitFolder := gitFolderAbove(root); gitFolder != "" {
		modTimes[gitFolder] = modificationTime(gitFolder) // It changes whenever git writes its index.
		project.tracked = trackedFiles(root)
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // If muster cannot list a folder, a sandboxed process cannot list it either.
		case entry.IsDir() && slices.Contains(secretFolders, entry.Name()):
			paths = append(paths, path)
			return fs.SkipDir
		case entry.IsDir() && slices.Contains(packageFolders, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			modTimes[path] = modificationTime(path)
		case !entry.Type().IsRegular(): // Links, sockets and devices are skipped.
		case matchesName(secretFiles, entry.Name()):
			paths = append(paths, path)
		case len(project.tracked) > 0 && !project.tracks(path) && isSettingsFile(entry):
			modTimes[path] = modificationTime(path)
			if holdsSecretLine(path, entry) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	// A very recent file could change again without getting a new modification time, so the result is not reusable.
	for _, modified := range modTimes {
		if time.Since(modified) < settleTime {
			return secretSearch{paths: paths}
		}
	}
	return secretSearch{paths: paths, modTimes: modTimes}
}

// settleTime is longer than a tick of any file system's clock.
const settleTime = 3 * time.Second

// gitFolderAbove returns the .git of the repository that holds a folder, or "" if there is none.
func gitFolderAbove(dir string) string {
	if gitFolder := filepath.Join(dir, ".git"); exists(gitFolder) {
		return gitFolder
	}
	if dir == "/" {
		return ""
	}
	return gitFolderAbove(filepath.Dir(dir))
}

func isSettingsFile(entry fs.DirEntry) bool {
	name := entry.Name()
	return slices.Contains(settingsExtensions, filepath.Ext(name)) && !slices.Contains(manifestNames, name)
}

// holdsSecretLine reports whether a line of a file holds a credential. It is false for a large or executable file.
func holdsSecretLine(path string, entry fs.DirEntry) bool {
	const maxSize = 64 << 10
	const ownerMayExecute = 0o100
	info, err := entry.Info()
	if err != nil || info.Size() > maxSize || info.Mode()&ownerMayExecute != 0 { // A program must stay visible.
		return false
	}
	for line := range strings.Lines(readText(path)) {
		if setsSecret(line) {
			return true
		}
	}
	return false
}
