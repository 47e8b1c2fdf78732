package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/statedir"
)

// applyOptions are the flags of a command that changes machines.
type applyOptions struct {
	*liveOptions

	yes      bool
	lockWait time.Duration
	// saved, if set, is the only plan that may be carried out.
	saved *plan.Plan
	// typed asks for the cluster's name in place of a yes.
	typed bool
	// approved, if set, is told of each plan before its first step.
	approved func(*plan.Plan) error
	// epilogue, if set, adds to the text of the result.
	epilogue func(result run.Result, complete bool) string
}

func addApplyFlags(cmd *cobra.Command) *applyOptions {
	o := &applyOptions{liveOptions: addLiveFlags(cmd, 0)}
	o.cniPack = true
	o.addConsentFlags(cmd)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask before changing machines")
	cmd.Flags().DurationVar(&o.lockWait, "lock-wait", time.Minute, "how long to wait for another run to end")
	return o
}

func (o *applyOptions) addTakeOverFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.plan.TakeOver, "take-over", false, "go ahead on a cluster that the operator manages, which then stands back")
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the machines match the cluster file",
		Long: `Apply shows the plan, asks, and carries it out. Steps that no blocker holds back
are run; the exit code is 3 if blockers remain.

Ctrl-C stops at the next safe point, and a second one at once. Either way, and
after a crash, applying again picks up where the run stopped.`,
		Example: "  lemnos apply -f prod/cluster.yaml\n  lemnos apply --yes --allow overwrite-drift=prod-general-0",
		Args:    noArgs,
	}
	o := addApplyFlags(cmd)
	o.addFilterFlags(cmd)
	o.addTakeOverFlag(cmd)
	file := cmd.Flags().String("plan", "", "carry out only the plan saved in `FILE`, and only if nothing has changed since")
	// A saved plan brings these along.
	for _, flag := range []string{"allow", "skip", "node", "pool"} {
		cmd.MarkFlagsMutuallyExclusive("plan", flag)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if cmd.Flags().Changed("plan") {
			if o.saved, err = loadPlan(*file); err != nil {
				return err
			}
			takeOver := o.plan.TakeOver
			o.plan = o.saved.Options
			o.plan.TakeOver = takeOver
		}
		return a.runApply(cmd.Context(), o)
	}
	return cmd
}

func (a *app) runApply(ctx context.Context, o *applyOptions) error {
	t, err := a.loadTarget(o.liveOptions)
	if err != nil {
		return err
	}
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	return a.carryOut(ctx, o, t)
}

// carryOut plans, asks, runs and reports.
func (a *app) carryOut(ctx context.Context, o *applyOptions, t *target) error {
	began := a.Now()
	result, err := a.apply(ctx, o, t.config, t.dir)
	if errors.Is(err, run.ErrDeclined) && len(result.Done) == 0 {
		return err
	}
	return a.reportApply(applyResult{Cluster: t.config.Cluster.Name, Seconds: a.Now().Sub(began).Round(time.Second).Seconds()}, o, result, err)
}

func (a *app) apply(ctx context.Context, o *applyOptions, config engine.Config, dir statedir.Dir) (result run.Result, err error) {
	lock, err := a.lockDir(ctx, dir, o.lockWait)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	config.Holder, config.DeadHolder = lock.Holder, lock.Previous
	e, err := engine.New(ctx, config)
	if err != nil {
		return result, err
	}
	defer e.Close()

	progress := a.newProgress()
	defer progress.pause()
	answers := bufio.NewReader(a.In)

	options, asked := run.Options{LockWait: o.lockWait, Progress: progress.report}, false
	if o.saved != nil {
		options.Digest = o.saved.Digest
	}
	options.Approve = func(p *plan.Plan) (bool, error) {
		progress.pause()
		switch {
		case o.saved != nil && asked:
			return false, errBeyondPlan
		case o.saved != nil && p.Digest != o.saved.Digest:
			return false, plan.Outdated()
		}
		asked = true
		fmt.Fprintln(a.Err, planText(p))
		if !o.yes {
			if ok, err := a.confirm(ctx, answers, o.question(p)); !ok {
				return false, err
			}
		}
		if o.approved != nil {
			return true, o.approved(p)
		}
		return true, nil
	}
	return e.Apply(ctx, options)
}

// errBeyondPlan ends a run that has more to do than its saved plan holds.
var errBeyondPlan = errors.New("there is more to do than the saved plan holds")

// lockDir takes the local lock, waiting a while for another run from here.
func (a *app) lockDir(ctx context.Context, dir statedir.Dir, wait time.Duration) (*statedir.Lock, error) {
	giveUp := time.After(wait)
	for told := false; ; told = true {
		lock, err := dir.Lock(cmp.Or(a.Getenv("USER"), "someone"))
		held, ok := errors.AsType[*run.HeldError](err)
		if !ok {
			return lock, err
		}
		if !told {
			fmt.Fprintf(a.Err, "waiting: %v\n", held)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-giveUp:
			return nil, held.Blocker()
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// question is how consent is asked for.
type question struct {
	text string
	// yes are the answers that give it, and flags what gives it without asking.
	yes   []string
	flags string
}

func (o *applyOptions) question(p *plan.Plan) question {
	if o.typed {
		return question{"This destroys the cluster " + p.Cluster + ". To go on, type its name: ", []string{p.Cluster}, "--yes --allow wipe"}
	}
	return question{"Carry out this plan? [y/N] ", []string{"y", "yes"}, "--yes"}
}

// confirm asks for consent to the plan that was just shown.
func (a *app) confirm(ctx context.Context, answers *bufio.Reader, q question) (bool, error) {
	fmt.Fprint(a.Err, q.text)
	answered := make(chan string, 1)
	go func() {
		// An error leaves the line empty, which is not a yes.
		line, _ := answers.ReadString('\n')
		answered <- line
	}()

	select {
	case <-ctx.Done():
		fmt.Fprintln(a.Err)
		return false, nil
	case line := <-answered:
		if line == "" {
			fmt.Fprintln(a.Err)
			return false, fmt.Errorf("%w: there is nobody to ask; pass %s to go ahead without asking", run.ErrDeclined, q.flags)
		}
		return slices.ContainsFunc(q.yes, func(yes string) bool { return strings.EqualFold(yes, strings.TrimSpace(line)) }), nil
	}
}
