package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
)

// This file has what the core knows of the sandbox: what it lets through, what it has refused, and agents' requests to
// reach a host.

// These are the values of Run.Confinement that the rules tell apart.
const (
	fullSandbox = "namespace"
	noSandbox   = "none"
)

// Sandbox lists what the sandbox lets through, beyond what it allows by default. The type is also used to list what
// the sandbox has refused.
type Sandbox struct {
	Read  []string `json:"read,omitempty"`  // These files, folders and sockets may be read.
	Write []string `json:"write,omitempty"` // These files and folders may be written.
	Env   []string `json:"env,omitempty"`   // These secret variables are passed in. A name may contain "*".
	Hosts []string `json:"hosts,omitempty"` // Examples are "docs.rs", "*.example.com" and "localhost:5432".
}

// IsZero reports whether nothing is listed.
func (s Sandbox) IsZero() bool { return len(s.Read)+len(s.Write)+len(s.Env)+len(s.Hosts) == 0 }

// Plus returns what either of two values lists.
func (s Sandbox) Plus(other Sandbox) Sandbox {
	if s.IsZero() && other.IsZero() { // This is the usual case, and it comes up for every effect.
		return Sandbox{}
	}
	return Sandbox{
		Read:  union(s.Read, other.Read),
		Write: union(s.Write, other.Write),
		Env:   union(s.Env, other.Env),
		Hosts: union(s.Hosts, other.Hosts),
	}
}

func (s Sandbox) minus(other Sandbox) Sandbox {
	return Sandbox{
		Read:  except(s.Read, other.Read),
		Write: except(s.Write, other.Write),
		Env:   except(s.Env, other.Env),
		Hosts: except(s.Hosts, other.Hosts),
	}
}

// Lines describes each entry as something that a command wanted, with the setting that allows it.
func (s Sandbox) Lines() (lines []string) {
	add := func(format string, entries []string) {
		for _, entry := range entries {
			lines = append(lines, fmt.Sprintf(format, entry))
		}
	}
	add("connecting to %s (sandbox.hosts)", s.Hosts)
	add("the variable %s (sandbox.env)", s.Env)
	add("reading %s (sandbox.read)", s.Read)
	add("writing %s (sandbox.write)", s.Write)
	return lines
}

// describeRefusals returns the text that tells a person or an agent what a failed command did not get.
func (s Sandbox) describeRefusals() string {
	if s.IsZero() {
		return ""
	}
	return "\nThe sandbox refused or withheld:\n- " + strings.Join(s.Lines(), "\n- ")
}

// SandboxOpened records what a person has allowed in the sandbox, for this run and for the repository's later runs.
type SandboxOpened Sandbox

func (f SandboxOpened) apply(r *Run, _ Event) { r.Opened = r.Opened.Plus(Sandbox(f)) }

// sandboxOf returns all that is open in a run's sandbox.
func sandboxOf(r *Run) Sandbox {
	allowedInRun := Sandbox{Hosts: policy.AllowedHosts(r.Allowed)}
	return r.Settings.EffectiveSandbox().Plus(r.Opened).Plus(allowedInRun)
}

// EffectiveSandbox returns the sandbox settings, plus each host of which the permission rules allow every URL.
func (s Settings) EffectiveSandbox() Sandbox {
	return s.Sandbox.Plus(Sandbox{Hosts: policy.AllowedHosts(s.Permissions.Allow)})
}

// isFullySandboxed reports whether all of a run's commands are known to run in a full sandbox. That is not known
// in advance if the run uses remote workers. Each of those reports its own sandbox with every request.
func isFullySandboxed(r *Run) bool {
	return r.Confinement == fullSandbox && r.Settings.Cluster.NATS == ""
}

// DescribeConfinement says in one line what a mechanism of the sandbox protects.
func DescribeConfinement(mechanism string) string {
	switch mechanism {
	case fullSandbox:
		return "full. Your files, secrets, processes and network are out of reach."
	case "landlock":
		return "partial (Landlock). Your files and secrets are out of reach. The network is guarded only against mistakes."
	case "landlock-files":
		return "partial (Landlock). Your files and secrets are out of reach, but the network is open."
	case "seatbelt":
		return "partial (Seatbelt). Your files, secrets and processes are out of reach, but localhost is open."
	default:
		return "none. Agents and checks can read and write whatever you can."
	}
}

// unlistedCommandVerdict says what becomes of a command that no rule decides. It is [policy.Auto] if that depends on
// the sandbox of a worker.
func unlistedCommandVerdict(r *Run) policy.Verdict {
	usesRemoteWorkers := r.Settings.Cluster.NATS != ""
	switch {
	case r.Settings.Permissions.Default != policy.Auto, usesRemoteWorkers:
		return r.Settings.Permissions.Default
	case isFullySandboxed(r):
		return policy.Allow
	default:
		return policy.Ask
	}
}

// InFullSandbox returns the brief for an agent whose worker has the full sandbox.
func (b Brief) InFullSandbox() Brief {
	b.Sandboxed = true
	if b.DefaultVerdict == policy.Auto {
		b.DefaultVerdict = policy.Allow
	}
	return b
}

// offerToOpenSandbox adds the option Allow to a baseline item, if the sandbox denied a failed command a path, a
// variable or a host. It also rewrites the item's detail to say what was denied.
func offerToOpenSandbox(r *Run, item Item, failed []CheckResult) Item {
	var withheld []string
	for _, result := range failed {
		withheld = union(withheld, result.Withheld)
		// The command's own list of refusals is taken out of the detail. One list for all commands is added below.
		item.Detail = strings.Replace(item.Detail, result.Refused.describeRefusals(), "", 1)
		stillRefused := result.Refused.minus(sandboxOf(r))
		item.Refused = item.Refused.Plus(stillRefused)
	}
	withheld = except(withheld, item.Refused.Env)
	if len(withheld) > 0 {
		item.Detail += "\n\nThese secret variables were withheld, but nothing shows that the command needs them: " +
			commaList(withheld) + ". The setting sandbox.env lets one in."
	}
	if !item.Refused.IsZero() {
		item.Options = append([]Option{Allow}, item.Options...)
		item.Detail = strings.TrimSpace(item.Refused.describeRefusals()) +
			"\nThe answer `allow` opens these to agents and checks in this repository, and tries again.\n\n" + item.Detail
	}
	return item
}

// HostAwaited records that the agent's turn waits for the answer to an item that another turn opened about a host.
type HostAwaited struct {
	Host string `json:"host"`
}

func (f HostAwaited) apply(r *Run, e Event) {
	turn := r.Agent(e.Agent).Turn
	turn.AwaitedHosts = append(turn.AwaitedHosts, f.Host)
}

// endWaitsForHost is called when an item closes. If the item is about a host, no turn waits for that host any more.
func endWaitsForHost(r *Run, item *Item) {
	if !item.isAboutHost() {
		return
	}
	for _, a := range r.live {
		if a.Turn != nil && slices.Contains(a.Turn.AwaitedHosts, item.Request.Host) {
			a.Turn.AwaitedHosts = except(a.Turn.AwaitedHosts, []string{item.Request.Host})
		}
	}
}

func (item *Item) isAboutHost() bool {
	return item.Request != nil && item.Request.Action == policy.Connect
}

// MeaningOfAllow says what the answer `allow` does to the item.
func (item *Item) MeaningOfAllow() string {
	switch {
	case item.Kind == BaselineItem:
		return "open what the sandbox refused, for this repository, and try again"
	case item.isAboutHost():
		return "allow this host for the rest of the run"
	default:
		return "allow it this once"
	}
}

// decideHost handles an agent's request to reach a host. A person is asked once for each host in a run, however
// many agents and connections want it.
func (p *permissionRules) decideHost(a *Agent, request policy.Request) error {
	requestText, decided := request.String(), p.evaluate(a, request)
	open := find(p.run.Inbox, func(item *Item) bool { return item.isAboutHost() && item.Request.Host == request.Host })
	switch {
	case decided.Verdict == policy.Allow || slices.Contains(p.run.Opened.Hosts, request.Host):
		p.reply.Granted = true
	case slices.Contains(p.run.Denied, requestText) || !a.Role.Runs():
		// The request is refused with no event, because the host was denied before or the role may not fetch.
	case decided.Verdict == policy.Deny:
		p.actor = Muster // The log attributes the denial to muster, and not to the agent that asked.
		p.emitForAgent(a, PermissionDecided{Request: requestText, Verdict: policy.Deny, Reason: decided.Reason})
	case open == nil:
		if err := p.inbox.requireRoomFor(a); err != nil {
			return err
		}
		const detail = "The sandbox does not list this host. Your answer holds for every agent and check in this run."
		p.reply.Item = p.askPerson(a, AskPermission{Request: request, Detail: detail})
	default:
		p.reply.Item = open.ID
		openedByThisTurn := open.Agent == a.ID && a.turnWaitsOn(open)
		if !openedByThisTurn && !slices.Contains(a.Turn.AwaitedHosts, request.Host) {
			p.emitForAgent(a, HostAwaited{Host: request.Host})
			// The agent's messages are acknowledged now, so that their timers cannot cancel the turn while it waits.
			p.mail.acknowledge(a)
		}
	}
	return nil
}
