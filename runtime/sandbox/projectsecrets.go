package sandbox

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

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

// projectSecrets has the paths of the secrets in each folder that is shown.
var projectSecrets surveyCache[[]string]

// hideProjectSecrets hides the credentials in a folder that is shown, and that may be another project of the user's.
func (b *builder) hideProjectSecrets(dir string) {
	for _, path := range projectSecrets.get(proc.Resolve(dir), findProjectSecrets) {
		b.add(path, Hide)
	}
}

// findProjectSecrets searches a folder at every depth. A file counts by its name. In a git repository it also counts
// by its text, unless git tracks it, because a build may need the project's own manifests and test data.
func findProjectSecrets(root string) (paths []string) {
	if !isFolder(root) {
		return nil
	}
	project := checkoutSurvey{root: root}
	if isInRepository(root) {
		project.tracked = trackedFiles(root)
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // What this process cannot list, the sandbox cannot list either.
		case entry.IsDir() && slices.Contains(secretFolders, entry.Name()):
			paths = append(paths, path)
			return fs.SkipDir
		case entry.IsDir() && slices.Contains(packageFolders, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular():
		case matchesName(secretFiles, entry.Name()):
			paths = append(paths, path)
		case len(project.tracked) > 0 && !project.tracks(path) && isSettingsWithSecret(path, entry):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func isInRepository(dir string) bool {
	return exists(filepath.Join(dir, ".git")) || (dir != "/" && isInRepository(filepath.Dir(dir)))
}

func isSettingsWithSecret(path string, entry fs.DirEntry) bool {
	const maxSize = 64 << 10
	if !slices.Contains(settingsExtensions, filepath.Ext(path)) || slices.Contains(manifestNames, entry.Name()) {
		return false
	}
	info, err := entry.Info()
	if err != nil || info.Size() > maxSize || info.Mode()&0o100 != 0 { // A program on the PATH must stay.
		return false
	}
	for line := range strings.Lines(readText(path)) {
		if setsSecret(line) {
			return true
		}
	}
	return false
}
