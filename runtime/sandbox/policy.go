package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

// Access is what a process may do with a path.
type Access string

// The kinds of access.
const (
	Read  Access = "read"
	Write Access = "write"
	Hide  Access = "hide"
	// Toolchain shows the user's folder copy-on-write. Changes go to [Workspace.State], and stay there until
	// [Sandbox.Reset]. Without [Support.Overlay] the folder is read-only.
	Toolchain Access = "toolchain"
	// Cache is like Toolchain, but the changes outlast a reset. Without overlays the workspace has a cache of its own.
	Cache Access = "cache"
)

// A Rule gives access to a file or a folder. The deepest rule that covers a path decides,
// and of two rules for one path the later one does.
type Rule struct {
	Path   string
	Source string // Source is where the file really is, if that is not Path.
	Access Access
}

// A Policy is everything that one process may read, write and reach.
type Policy struct {
	Support Support
	// Dir and Tmp are the workspace and its temporary folder, as the process sees them.
	Dir string
	Tmp string
	// Rules say what the process may do with each path.
	Rules []Rule
	// Hosts are reached through the proxy without asking. Services are the addresses on this machine's loopback that the
	// process may reach, such as "localhost:5432".
	Hosts    []string
	Services []string
	// Env is the process's environment. Withheld names the variables whose secrets were taken out of it. Such a variable
	// is missing, is empty, or holds a URL without its password.
	Env      []string
	Withheld []string

	sandbox *Sandbox
	request Request
	home    string // home is the user's home, with its links followed. It is empty if there is none.
}

// A builder puts a policy together. Its methods are in several files, by subject.
type builder struct {
	*Policy
	workspace Workspace
	installed Installed
	user      environment // user is the caller's environment, which says where the user's tools are.
	env       environment // env is the environment that the process will get.

	tokenVariables []string // tokenVariables names the variables that the user's registry settings refer to.
	toolFolders    []string // toolFolders are the checkout's ignored folders that the process gets.
	err            error    // err joins the errors so far. Policy returns it at the end.
}

// Policy builds the policy for one process. This is the only place where the sandbox's rules are decided.
func (s *Sandbox) Policy(r Request) (*Policy, error) {
	support, err := Probe(r.Off)
	if err != nil {
		return nil, err
	}
	w := s.workspace
	b := &builder{
		Policy:    &Policy{Support: support, Dir: w.Dir, Tmp: w.Tmp, sandbox: s, request: r},
		workspace: w,
		installed: s.currentInstall(),
		user:      userEnvironment(r.Env),
		env:       parseEnvironment(r.Env),
	}
	if filepath.IsAbs(b.user["HOME"]) && b.user["HOME"] != "/" {
		b.home = proc.ResolveSymlinks(b.user["HOME"])
	}
	if support.hasMounts() {
		b.Tmp = "/tmp"
		if w.Checkout != "" {
			b.Dir = w.Checkout
		}
	}
	if b.hasPrivateHome() {
		b.addSystem()
		b.addHome()
		b.addToolchains()
		b.addSettingsFiles()
	}
	b.addCheckoutTools()
	b.addSiblings()
	b.separateBuildFolders()
	b.addProvider()
	b.addUserSettings()
	b.addWorkspace()
	b.finishEnvironment()
	if b.err != nil {
		return nil, fmt.Errorf("prepare the sandbox: %w", b.err)
	}
	return b.Policy, nil
}

// hasPrivateHome reports whether the process gets a home folder other than the user's.
func (p *Policy) hasPrivateHome() bool { return p.Support.Files || p.request.Provider.Home != "" }

// privateHome returns the folder that the process has as its home.
func (p *Policy) privateHome() string {
	if p.request.Provider.Home != "" {
		return p.request.Provider.Home
	}
	return p.sandbox.statePath(homeFolder)
}

// recordError keeps an error for [Sandbox.Policy] to return. It ignores nil.
func (b *builder) recordError(err error) { b.err = errors.Join(b.err, err) }

func (b *builder) add(path string, access Access) {
	b.Rules = append(b.Rules, Rule{Path: path, Access: access})
}

// addOwnFolder creates source, which is a folder that belongs to the workspace, and shows it writable at path.
func (b *builder) addOwnFolder(path, source string) {
	b.recordError(makeFolders(source))
	b.Rules = append(b.Rules, Rule{Path: path, Source: source, Access: Write})
}

// addDiscovered adds a rule for a path that muster found by itself, unless the path is one that must stay hidden.
func (b *builder) addDiscovered(path string, access Access) {
	mustExist := access != Cache // A cache that the user lacks starts empty.
	if !filepath.IsAbs(path) || (mustExist && !exists(path)) {
		return
	}
	rule := Rule{Path: filepath.Clean(path), Access: access}
	if b.mayShow(proc.ResolveSymlinks(path)) && !slices.Contains(b.Rules, rule) {
		b.Rules = append(b.Rules, rule)
	}
}

// mayShow reports whether a path can be shown. It must not be or contain the user's home, the checkout, /tmp, /run or
// /var/tmp. Nor may it lie in the checkout, or in a private folder such as muster's state.
func (p *Policy) mayShow(path string) bool {
	w := p.sandbox.workspace
	for _, folder := range []string{p.home, w.Checkout, "/tmp", "/run", "/var/tmp"} {
		if proc.Contains(path, folder) {
			return false
		}
	}
	return !proc.Contains(w.Checkout, path) && !p.isPrivate(path)
}

// isPrivate reports whether a path lies in one of the folders of [Workspace.Private].
func (p *Policy) isPrivate(path string) bool {
	holdsPath := func(folder string) bool { return proc.Contains(folder, path) }
	return slices.ContainsFunc(p.sandbox.workspace.Private, holdsPath)
}

// isVisible reports whether the rules so far show the user's own file at a path.
func (p *Policy) isVisible(path string) bool {
	rule := p.ruleFor(path)
	isPrivateCache := rule.Access == Cache && !p.Support.Overlay
	isReplaced := rule.Source != "" || isPrivateCache
	return rule.Path != "" && !isReplaced && rule.Access != Hide
}

// ruleFor returns the rule that decides about a path. It is empty if none does.
func (p *Policy) ruleFor(path string) (deepest Rule) {
	for _, rule := range p.Rules {
		if proc.Contains(rule.Path, path) && len(rule.Path) >= len(deepest.Path) {
			deepest = rule
		}
	}
	return deepest
}

// addSystem adds the operating system's folders, and the temporary folders.
func (b *builder) addSystem() {
	for _, folder := range systemFolders {
		if exists(folder) {
			b.add(folder, Read)
		}
	}
	for _, path := range systemSecrets {
		if os.Geteuid() == 0 && exists(path) {
			b.add(path, Hide)
		}
	}
	if b.Support.hasMounts() {
		b.addOwnFolder("/tmp", b.workspace.Tmp)
		b.addOwnFolder("/var/tmp", b.workspace.Tmp)
		// Every user must be able to write /tmp, because root may start a server as another user. That opens nothing on
		// the host, where other users cannot enter the folders above this one.
		b.recordError(os.Chmod(b.workspace.Tmp, os.ModeSticky|0o777))
	}
}

// addHome replaces the user's home with a private folder. It does the same for the folders outside the home that tools
// write to.
func (b *builder) addHome() {
	if b.home == "" {
		return
	}
	b.add(b.home, Hide)
	b.addOwnFolder(b.user["HOME"], b.privateHome())
	// Only a subfolder of npm_config_cache is treated as a cache, and npm writes its logs beside that.
	for _, name := range slices.Concat(writtenFolderVariables, []string{"npm_config_cache"}) {
		path := b.user.expand("$" + name)
		resolved := proc.ResolveSymlinks(path)
		if path != "" && !proc.Contains(b.home, resolved) && b.mayShow(resolved) {
			b.addOwnFolder(path, b.sandbox.statePath(privateFolder, fileNameFor(path)))
		}
	}
}

// addProvider adds the programs, files and hosts that an agent's provider needs.
func (b *builder) addProvider() {
	provider := b.request.Provider
	for _, program := range provider.Programs {
		// An absolute path is not looked up, because a script that is given to an interpreter need not be executable.
		path := program
		if !filepath.IsAbs(path) {
			path, _ = proc.LookPath(program, b.request.Env) // The start fails if the program is missing.
		}
		if filepath.IsAbs(path) && !isFolder(path) {
			b.addProviderProgram(path)
		}
	}
	for _, m := range provider.Mounts {
		rule := Rule{Path: m.Path, Source: m.Source, Access: Read}
		if m.Writable {
			rule.Access = Write
		}
		b.Rules = append(b.Rules, rule)
	}
	b.addHosts(provider.Hosts...)
}

// addUserSettings adds what the user has opened with the sandbox settings. An isolated process gets only the paths to
// read, and also loses the hosts and services that were added before.
func (b *builder) addUserSettings() {
	settings := b.request.Settings
	if b.request.Isolated {
		b.Hosts, b.Services = nil, nil
		settings.Write, settings.Hosts = nil, nil
	}
	for _, entry := range settings.Read {
		path := b.settingPath(entry)
		if path == "" {
			continue
		}
		if b.request.Isolated && holdsSocket(path) {
			continue // A read-only mount would not keep the process from connecting to the service behind the socket.
		}
		b.add(path, Read)
	}
	for _, entry := range settings.Write {
		path := b.settingPath(entry)
		if path == "" {
			continue
		}
		// Only what exists can be opened. A missing path is taken for a folder, unless its name has an extension.
		hasExtension := strings.Contains(filepath.Base(path)[1:], ".") // A leading dot does not start an extension.
		if !exists(path) && !hasExtension {
			_ = os.MkdirAll(path, 0o755) // If this fails, so will the command, and that says why.
		}
		b.add(path, Write)
	}
	for _, path := range b.request.Protected {
		if b.isVisible(path) {
			b.add(path, Read) // This overrides a setting above that made the file or its folder writable.
		}
	}
	b.addHosts(settings.Hosts...)
}

// settingPath returns the absolute path for an entry of sandbox.read or sandbox.write. The result is empty if the entry
// cannot be expanded, or if the path lies in a folder that stays hidden whatever the settings say.
func (b *builder) settingPath(entry string) string {
	path := b.expandSetting(entry)
	if b.isPrivate(proc.ResolveSymlinks(path)) {
		return ""
	}
	return path
}

// expandSetting makes a path from the settings absolute. A relative path starts at the checkout. The result is empty if
// the path needs a checkout or a variable that is missing.
func (b *builder) expandSetting(entry string) string {
	if entry == "~" || strings.HasPrefix(entry, "~/") {
		entry = "$HOME" + entry[1:]
	}
	switch {
	case strings.HasPrefix(entry, "$"):
		return b.user.expand(entry)
	case filepath.IsAbs(entry):
		return filepath.Clean(entry)
	case b.workspace.Checkout != "":
		return filepath.Join(b.workspace.Checkout, entry)
	default:
		return ""
	}
}

// holdsSocket reports whether a path is a socket, or a folder with a socket directly in it.
func holdsSocket(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if !info.IsDir() {
		return info.Mode().Type() == os.ModeSocket
	}
	entries, _ := os.ReadDir(path)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Type() == os.ModeSocket })
}

// addWorkspace hides the checkout and the private folders, and adds the workspace's own folders. Its rules come after
// those of the user's settings, and so override a setting for the same path. A rule for a path inside a hidden folder
// still applies, such as the rule for one of the checkout's tools.
func (b *builder) addWorkspace() {
	w := b.workspace
	for _, folder := range append([]string{w.Checkout}, w.Private...) {
		// A rule for a folder below b.Dir would hide the workspace's own files at that path.
		isBelowWorkspace := folder != b.Dir && proc.Contains(b.Dir, folder)
		if folder != "" && !isBelowWorkspace {
			b.add(folder, Hide)
		}
	}
	for _, link := range w.Borrowed {
		objects := proc.ResolveSymlinks(link)
		b.Rules = append(b.Rules, Rule{Path: link, Source: objects, Access: Read})
		// The user's repository may itself borrow objects from others.
		for line := range strings.Lines(readText(filepath.Join(objects, "info", "alternates"))) {
			b.addDiscovered(strings.TrimSpace(line), Read)
		}
	}
	b.addOwnFolder(b.Tmp, w.Tmp)
	b.addOwnFolder(b.Dir, w.Dir)
}

// Inside translates a real path into the path at which the process finds it.
func (p *Policy) Inside(path string) string {
	if !p.Support.hasMounts() {
		return path
	}
	var deepest Rule
	for _, rule := range p.Rules {
		if proc.Contains(rule.Source, path) && len(rule.Source) >= len(deepest.Source) {
			deepest = rule
		}
	}
	if deepest.Source == "" {
		return path
	}
	return rebase(path, deepest.Source, deepest.Path)
}

// Outside translates a path that the process uses into the real path.
func (p *Policy) Outside(path string) string {
	if !p.Support.hasMounts() || !filepath.IsAbs(path) {
		return path
	}
	rule := p.ruleFor(filepath.Clean(path))
	if rule.Source == "" {
		return path
	}
	return rebase(filepath.Clean(path), rule.Path, rule.Source)
}

// rebase moves a path that lies in one folder to the same place in another.
func rebase(path, from, to string) string { return filepath.Join(to, strings.TrimPrefix(path, from)) }
