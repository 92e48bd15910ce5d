package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proc"
)

func isVirtualEnv(dir string) bool { return exists(filepath.Join(dir, "pyvenv.cfg")) }

// sitePackages returns the site-packages folders of a Python installation or a virtual environment.
func sitePackages(prefix string) []string {
	var found []string
	versions, _ := os.ReadDir(filepath.Join(prefix, "lib"))
	for _, version := range versions {
		site := filepath.Join(prefix, "lib", version.Name(), "site-packages")
		if strings.HasPrefix(version.Name(), "py") && isFolder(site) {
			found = append(found, site)
		}
	}
	return found
}

// redirectPython makes Python import the workspace's code where an editable install names the checkout.
// It is needed only where the workspace cannot be mounted at the checkout's path.
func (b *builder) redirectPython() {
	if b.workspace.Checkout == "" {
		return
	}
	folders := filepath.SplitList(b.env["PATH"])
	for i, dir := range folders {
		venv := filepath.Dir(proc.Resolve(dir))
		// The workspace has its own version of an environment in the checkout, unless it was given the user's.
		isReplaced := proc.Contains(b.workspace.Checkout, venv) && !b.inCheckoutToolFolder(venv)
		if !filepath.IsAbs(dir) || !isVirtualEnv(venv) || isReplaced {
			continue
		}
		derived := b.sandbox.statePath(buildFolder, "venv-"+folderName(venv))
		b.recordError(b.deriveVirtualEnv(venv, derived))
		b.addOwn(derived, derived)
		folders[i] = filepath.Join(derived, "bin")
		b.env["PATH"] = strings.Join(folders, ":")
		if proc.Resolve(b.env["VIRTUAL_ENV"]) == venv {
			b.env["VIRTUAL_ENV"] = derived
		}
	}
	// Outside a virtual environment, PYTHONPATH comes before the editable install.
	prefixes, _ := filepath.Glob(b.user.expand("$PYENV_ROOT/versions/*"))
	for _, prefix := range append(prefixes, b.user.expand("$HOME/.local"), b.user.expand("$CONDA_PREFIX")) {
		if prefix == "" {
			continue
		}
		for _, site := range sitePackages(prefix) {
			for _, dir := range b.editableFolders(site) {
				b.env.appendWord("PYTHONPATH", ":", dir)
			}
		}
	}
}

// isPathFile reports whether a file in site-packages can tell Python where an editable install's code is.
func isPathFile(name string) bool {
	return strings.HasSuffix(name, ".pth") || (strings.Contains(name, "_editable_") && strings.HasSuffix(name, ".py"))
}

// finderMapping finds the line in which an editable install by setuptools maps each package to its folder. The folders
// are in single quotes.
var finderMapping = lazy.Regexp(`(?m)^MAPPING.*`)

// editableFolders lists the folders of the checkout that a site-packages folder imports from.
func (b *builder) editableFolders(site string) (folders []string) {
	entries, _ := os.ReadDir(site)
	for _, entry := range entries {
		if !isPathFile(entry.Name()) {
			continue
		}
		text := readText(filepath.Join(site, entry.Name()))
		candidates := strings.Split(text, "\n")
		for packageDir := range strings.SplitSeq(finderMapping().FindString(text), "'") {
			candidates = append(candidates, filepath.Dir(packageDir))
		}
		for _, dir := range candidates {
			if proc.Contains(b.workspace.Checkout, dir) && !slices.Contains(folders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}

// deriveVirtualEnv makes a virtual environment that has the packages of the user's, but whose editable installs name
// the workspace. What is installed into it leaves the user's environment as it is.
func (b *builder) deriveVirtualEnv(venv, derived string) error {
	if exists(derived) {
		return nil
	}
	if err := makeFolders(filepath.Dir(derived)); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(derived), "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	// The checkout's path is replaced only where it ends, so that a folder with a longer name is left alone.
	redirect := strings.NewReplacer(venv, derived, b.workspace.Checkout+"/", b.Dir+"/",
		b.workspace.Checkout+"\n", b.Dir+"\n", b.workspace.Checkout+"'", b.Dir+"'")
	err = errors.Join(
		writeText(filepath.Join(draft, "pyvenv.cfg"), readText(filepath.Join(venv, "pyvenv.cfg"))),
		copyPrograms(filepath.Join(venv, "bin"), filepath.Join(draft, "bin"), redirect),
	)
	for _, site := range sitePackages(venv) {
		copied := rebase(site, venv, draft)
		// Python reads path files in the order of their names, and the user's packages must come last.
		err = errors.Join(err, writeText(filepath.Join(copied, "zz-inherited.pth"), site+"\n"))
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			if !isPathFile(entry.Name()) {
				continue
			}
			original := readText(filepath.Join(site, entry.Name())) + "\n"
			text := redirect.Replace(original)
			// A path file may import a module that lies beside it, so the user's folder goes on Python's path first.
			if strings.HasSuffix(entry.Name(), ".pth") && strings.Contains(original, "import ") {
				text = site + "\n" + text
			}
			err = errors.Join(err, writeText(filepath.Join(copied, entry.Name()), text))
		}
	}
	if err != nil {
		return err
	}
	err = os.Rename(draft, derived)
	if exists(derived) { // Another process of this workspace may have been quicker.
		return nil
	}
	return err
}

// copyPrograms fills the bin folder of a derived environment. Scripts are copied, because their first line names
// the interpreter. Everything else is linked.
func copyPrograms(from, to string, redirect *strings.Replacer) error {
	entries, err := os.ReadDir(from)
	err = errors.Join(err, makeFolders(to))
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		text := readText(source)
		if strings.HasPrefix(text, "#!") || strings.Contains(strings.ToLower(entry.Name()), "activate") {
			err = errors.Join(err, os.WriteFile(target, []byte(redirect.Replace(text)), 0o700))
		} else {
			err = errors.Join(err, os.Symlink(proc.Resolve(source), target))
		}
	}
	return err
}
