package main

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// permissionValues are what --permissions takes.
var permissionValues = []string{string(policy.Auto), string(policy.Ask), string(policy.Allow), string(policy.Deny)}

func runCommand(a *app) *cobra.Command {
	var (
		req      api.StartRequest
		planPath string
		attach   []string
	)
	follower := &runFollower{app: a}
	cmd := &cobra.Command{
		Use:   "run [GOAL]",
		Short: "Start a run",
		Long: `Start a run: a planner splits GOAL into tasks, agents carry them out in private
workspaces, and what passes its checks and its review is merged on a new branch.
Your checkout stays as it is. With - as GOAL, the goal is read from standard input.
With --issue, the issue and its comments are the goal, and GOAL may be left out.

` + followHelp,
		Example: `  muster run "Add rate limiting to the API"
  muster run --yes --permissions deny --budget 5 - < goal.md
  muster run --plan tasks.yaml --detach "Move to the new logger"
  muster run --workflow solo -- "--verbose prints nothing: fix it"
  muster run --issue 12 --pr --yes`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("issue") {
				return between(0, 1)(cmd, args)
			}
			return between(1, 1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkOptions(req.Options, cmd.Flags().Changed); err != nil {
				return err
			}
			if cmd.Flags().Changed("issue") && req.Issue == "" {
				return core.Invalidf("--issue is empty; it takes an issue's number or address")
			}
			if cmd.Flags().Changed("branch") && req.Branch == "" {
				return core.Invalidf("--branch is empty; it takes the name for the run's branch")
			}
			var err error
			req.Attachments, err = readAttachments(a, attach)
			if err != nil {
				return err
			}
			goal := strings.Join(args, "") // There is one argument, or with --issue perhaps none.
			return follower.start(cmd.Context(), req, goal, planPath)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&planPath, "plan", "", "take the tasks from this JSON or YAML `FILE`, with no planner")
	flags.IntVar(&req.Options.Parallel, "parallel", 0, "work on at most `N` tasks at once")
	flags.StringVar(&req.Issue, "issue", "", "take the goal from the issue with this `NUMBER` or address")
	flags.BoolVar(&req.PR, "pr", false, "when the run is done, push it and open a draft pull request")
	attachFlag(cmd, &attach)
	startFlags(cmd, &req)
	return follower.withFlags(cmd)
}

// startFlags adds the flags that a new run and a new conversation share.
func startFlags(cmd *cobra.Command, req *api.StartRequest) {
	flags, o := cmd.Flags(), &req.Options
	flags.StringVar(&o.Workflow, "workflow", "", "the workflow's `NAME`: team, strict, solo or coordinator")
	flags.StringVar(&o.Provider, "provider", "", "the default provider's `NAME`")
	flags.StringVar(&o.Model, "model", "", "the `MODEL` for the agents on the default provider")
	flags.StringVar(&o.Effort, "effort", "", "how hard those agents think: a `LEVEL` such as low or high")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "approve plans, and nothing else, without asking")
	flags.StringVar((*string)(&o.Permissions), "permissions", "",
		"the `ANSWER` to requests that no rule decides: auto, ask, allow or deny")
	flags.Float64Var(&o.BudgetUSD, "budget", 0, "stop and ask once this many `USD` are spent")
	flags.StringVar(&req.Base, "base", "", "start from this `REF` and not from HEAD")
	flags.StringVar(&req.Branch, "branch", "", "give the run's branch this `NAME`")
	flags.BoolVar(&req.Dirty, "dirty", false, "include your uncommitted changes")
	completeFlag(cmd, "workflow", oneOf(config.BuiltinWorkflows()...))
	completeFlag(cmd, "permissions", oneOf(permissionValues...))
	completeFlag(cmd, "provider", presetNames)
}

// checkOptions refuses bad flag values. given reports whether a flag is on the command line. The daemon cannot refuse
// a zero value, since it takes that to mean that the flag was not given.
func checkOptions(o core.Options, given func(flag string) bool) error {
	isValidBudget := o.BudgetUSD > 0 && !math.IsInf(o.BudgetUSD, 0) // NaN is not above 0 either.
	switch {
	case given("permissions") && !slices.Contains(permissionValues, string(o.Permissions)):
		return core.Invalidf("--permissions is auto, ask, allow or deny, not %q", o.Permissions)
	case given("parallel") && o.Parallel < 1:
		return core.Invalidf("--parallel must be at least 1, not %d", o.Parallel)
	case given("budget") && !isValidBudget:
		return core.Invalidf("--budget must be an amount of dollars above 0, not %v", o.BudgetUSD)
	}
	return nil
}

func (r *runFollower) start(ctx context.Context, req api.StartRequest, goal, planPath string) (err error) {
	req.Goal, err = readText(r.app, "the goal", goal)
	if err != nil {
		return err
	}
	req.Plan, err = readPlan(r.app, planPath)
	if err != nil {
		return err
	}
	c, err := r.connectTrusted(ctx)
	if err != nil {
		return err
	}
	req.Folder = c.Folder
	status, err := api.Start.Do(ctx, c, req)
	if err != nil {
		return err
	}
	return r.followRun(ctx, c, status, noEventsSeen)
}
