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

// This file deals with Python's editable installs (`pip install -e`), which import code from the user's checkout by its
// absolute path. A process in a workspace must import the workspace's code instead.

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
		venv := filepath.Dir(proc.ResolveSymlinks(dir))
		// An environment in the checkout is replaced by the workspace's own, unless addCheckoutTools has added it.
		isReplaced := proc.Contains(b.workspace.Checkout, venv) && !b.inCheckoutToolFolder(venv)
		if !filepath.IsAbs(dir) || !isVirtualEnv(venv) || isReplaced {
			continue
		}
		derived := b.sandbox.statePath(buildFolder, "venv-"+fileNameFor(venv))
		b.recordError(b.deriveVirtualEnv(venv, derived))
		b.addOwnFolder(derived, derived)
		folders[i] = filepath.Join(derived, "bin")
		b.env["PATH"] = strings.Join(folders, ":")
		if proc.ResolveSymlinks(b.env["VIRTUAL_ENV"]) == venv {
			b.env["VIRTUAL_ENV"] = derived
		}
	}
	// Outside a virtual environment, PYTHONPATH comes before the editable install. The folders that are added here are
	// the checkout's. redirectFromCheckout later turns them into the workspace's.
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
		// The split yields the text between the folders too. The next loop drops it, as it is no path in the checkout.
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

// deriveVirtualEnv makes a virtual environment in the folder derived. It has the packages of venv, which is the user's
// environment, but its editable installs name the workspace. Installing a package into it does not change venv.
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
	// The checkout's path is matched with the character after it, so that /src/app does not match /src/app2.
	redirect := strings.NewReplacer(
		venv, derived,
		b.workspace.Checkout+"/", b.Dir+"/",
		b.workspace.Checkout+"\n", b.Dir+"\n",
		b.workspace.Checkout+"'", b.Dir+"'",
	)
	err = errors.Join(
		writeText(filepath.Join(draft, "pyvenv.cfg"), readText(filepath.Join(venv, "pyvenv.cfg"))),
		copyPrograms(filepath.Join(venv, "bin"), filepath.Join(draft, "bin"), redirect),
	)
	for _, site := range sitePackages(venv) {
		err = errors.Join(err, copyPathFiles(site, rebase(site, venv, draft), redirect))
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

// copyPathFiles fills a site-packages folder of a derived environment. It copies the path files, with their paths
// redirected, and adds one more that leads to the user's packages.
func copyPathFiles(userSite, derivedSite string, redirect *strings.Replacer) error {
	// Python reads path files in the order of their names, and the user's packages must come last.
	err := writeText(filepath.Join(derivedSite, "zz-inherited.pth"), userSite+"\n")
	entries, _ := os.ReadDir(userSite)
	for _, entry := range entries {
		if !isPathFile(entry.Name()) {
			continue
		}
		// The added newline lets redirect match the checkout's path at the very end of the file.
		original := readText(filepath.Join(userSite, entry.Name())) + "\n"
		text := redirect.Replace(original)
		// A path file may import a module that lies beside it, so the user's folder goes on Python's path first.
		if strings.HasSuffix(entry.Name(), ".pth") && strings.Contains(original, "import ") {
			text = userSite + "\n" + text
		}
		err = errors.Join(err, writeText(filepath.Join(derivedSite, entry.Name()), text))
	}
	return err
}

// copyPrograms fills the bin folder of a derived environment. Scripts are copied with their paths redirected, because
// they name the environment or its interpreter. Everything else is linked.
func copyPrograms(from, to string, redirect *strings.Replacer) error {
	entries, err := os.ReadDir(from)
	err = errors.Join(err, makeFolders(to))
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		text := readText(source)
		if strings.HasPrefix(text, "#!") || strings.Contains(strings.ToLower(entry.Name()), "activate") {
			err = errors.Join(err, os.WriteFile(target, []byte(redirect.Replace(text)), 0o700))
		} else {
			err = errors.Join(err, os.Symlink(proc.ResolveSymlinks(source), target))
		}
	}
	return err
}
