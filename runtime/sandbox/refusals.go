package sandbox

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox/proxy"
)

// This file works out what the sandbox refused a command that failed, so that the user can be offered to allow it.

// maxRefusals limits how many refused hosts are recorded, and how many paths to read and to write refusedPaths returns.
// Refused hosts and refused ports together may be twice as many.
const maxRefusals = 8

// Refused returns the settings that would give a failed command what the sandbox refused or withheld.
// Hosts and ports are known exactly. Nothing reports the use of a hidden file or a withheld variable, so those are
// guessed. Files are looked for in the output. Variables are also looked for in the command and the scripts it names.
func (p *Process) Refused(command, output string) core.Sandbox {
	policy := p.policy
	var needed core.Sandbox
	if policy.request.Off || policy.request.Isolated {
		return needed
	}
	needed.Hosts = p.refusedHostsAndServices()
	userEnv := parseEnvironment(policy.request.Env)
	words := wordsIn(command + "\n" + output + "\n" + policy.scriptsNamedIn(command))
	for _, name := range policy.Withheld {
		service := serviceIn(name, userEnv)
		// A variable is needed if the text mentions it, or if the command tried to reach the service that it is for.
		if !slices.Contains(words, name) && !slices.Contains(needed.Hosts, service) {
			continue
		}
		needed.Env = append(needed.Env, name)
		// If the variable's service is closed, it is needed too, or the command would fail again.
		isClosed := policy.Support.guardsLoopback() && service != "" && !slices.Contains(policy.Services, service)
		if isClosed && !slices.Contains(needed.Hosts, service) {
			needed.Hosts = append(needed.Hosts, service)
		}
	}
	if policy.Support.Files {
		needed.Read, needed.Write = policy.refusedPaths(output)
		if policy.refusedSharedTmp(output) {
			needed.Write = append(needed.Write, "/tmp")
		}
	}
	return needed
}

// refusedHostsAndServices returns what the process could not reach. A refused port counts only if a service listens on
// it outside the sandbox.
func (p *Process) refusedHostsAndServices() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusalLog != nil {
		p.addRefusedPorts(p.refusalLog.Drain()...)
	}
	hosts := slices.Clone(p.refusedHosts)
	if len(p.refusedPorts) == 0 {
		return hosts
	}
	for _, port := range proc.HostPorts() {
		if slices.Contains(p.refusedPorts, port) && len(hosts) < 2*maxRefusals {
			hosts = append(hosts, "localhost:"+strconv.Itoa(port))
		}
	}
	return hosts
}

// defaultPorts has the usual port for each scheme of a service's URL.
var defaultPorts = map[string]string{
	"postgres": "5432", "postgresql": "5432", "mysql": "3306", "redis": "6379", "mongodb": "27017", "amqp": "5672",
}

// serviceIn returns the service on this machine that a secret variable is for, or "".
func serviceIn(name string, env environment) string {
	if name == "PGPASSWORD" && (env["PGHOST"] == "" || proxy.IsLoopback(env["PGHOST"])) {
		if env["PGPORT"] != "" {
			return "localhost:" + env["PGPORT"]
		}
		return "localhost:" + defaultPorts["postgres"]
	}
	scheme, _, isURL := strings.Cut(env[name], "://")
	host, port := splitHost(env[name])
	if port == "" {
		port = defaultPorts[scheme]
	}
	if !isURL || !proxy.IsLoopback(host) || port == "" {
		return ""
	}
	return "localhost:" + port
}

// wordsIn returns the words of a text that could be the names of variables.
func wordsIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// scriptsNamedIn returns the text of the checkout's files that a command names.
func (p *Policy) scriptsNamedIn(command string) string {
	var scripts strings.Builder
	for word := range strings.FieldsSeq(command) {
		if p.sandbox.workspace.Checkout != "" && filepath.IsLocal(word) {
			scripts.WriteString(readText(filepath.Join(p.sandbox.workspace.Checkout, word)) + "\n")
		}
	}
	return scripts.String()
}

var (
	absolutePath = lazy.Regexp(`(?:^|[\s"'‘“(=:]|://)(/[\w.@+~-][\w.@+~/-]*)`)
	failedWrite  = lazy.Regexp(`(?i)read-only file system|EROFS|cannot (create|touch|write)|unable to write`)
)

// refusedPaths finds the paths in a command's output that exist outside the sandbox. It returns those that the process
// cannot read, and those that it failed to write.
func (p *Policy) refusedPaths(output string) (read, write []string) {
	for line := range strings.Lines(output) {
		for _, match := range absolutePath().FindAllStringSubmatch(line, -1) {
			printed := strings.TrimRight(match[1], ".") // The path may be at the end of a sentence.
			path := p.outsidePrivateHome(filepath.Clean(printed))
			isWrite := failedWrite().MatchString(line)
			if isWrite && !exists(path) {
				path = filepath.Dir(path) // To create a file, the process must be able to write its folder.
			}
			rule := p.ruleFor(proc.ResolveSymlinks(path))
			// A path with a rule of its own counts as shown even if that rule hides or replaces it, which it does on purpose.
			isShown := rule.Path == path || p.isVisible(proc.ResolveSymlinks(path))
			isWritable := isShown && rule.Access != Read
			if !p.mayOffer(path) {
				continue
			}
			switch {
			case isWrite && !isWritable && !slices.Contains(write, path):
				write = append(write, path)
			case !isWrite && !isShown && !slices.Contains(read, path):
				read = append(read, path)
			}
		}
	}
	return read[:min(len(read), maxRefusals)], write[:min(len(write), maxRefusals)]
}

var failedAccess = lazy.Regexp(`(?i)permission denied|not permitted|EACCES|EPERM`)

// refusedSharedTmp reports whether a command's output says that a file could not be made in /tmp. That happens where
// nothing can be mounted, because /tmp is then the user's own, and the process may not write it.
func (p *Policy) refusedSharedTmp(output string) bool {
	tmp := proc.ResolveSymlinks("/tmp")
	if p.Support.hasMounts() || p.ruleFor("/tmp").Access == Write {
		return false
	}
	for line := range strings.Lines(output) {
		for _, match := range absolutePath().FindAllStringSubmatch(line, -1) {
			path := filepath.Clean(match[1])
			if !failedAccess().MatchString(line) {
				continue
			}
			isDirectlyInTmp := proc.ResolveSymlinks(filepath.Dir(path)) == tmp
			if isDirectlyInTmp && !exists(path) {
				return true
			}
		}
	}
	return false
}

// outsidePrivateHome translates a path in the private home into the same path in the user's home. It returns any other
// path as it is.
func (p *Policy) outsidePrivateHome(path string) string {
	if p.home != "" && proc.Contains(p.privateHome(), path) {
		return rebase(path, p.privateHome(), p.home)
	}
	return path
}

// mayOffer reports whether the user may be offered to open a path. It is strict, because the path comes from untrusted
// output and one key press accepts the offer.
func (p *Policy) mayOffer(path string) bool {
	isDevice := proc.Contains("/dev", path) && !proc.Contains("/dev/kvm", path) // Virtual machines need /dev/kvm.
	isKernelFile := isDevice || proc.Contains("/proc", path)
	isBelowTopLevel := strings.Count(path, "/") > 1
	return exists(path) && !isKernelFile && isBelowTopLevel && p.mayShow(proc.ResolveSymlinks(path))
}
