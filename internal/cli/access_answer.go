package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/fleet"
)

const accessArguments = "VERB RESOURCE[.GROUP][/NAME] | VERB /PATH"

func (a *app) canICommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "can-i " + accessArguments,
		Short: "Say whether an RBACProfile allows an action",
		Long: `Can-i prints yes, or prints no and exits with 3. Without a current snapshot the answer
is no. Other RBAC in the cluster may allow what it denies.

It does not contact that cluster. A resource without a group is one of Kubernetes' own,
or else the one of that name in the snapshot.`,
		Example: `  lemnos access can-i get secrets --in shop --cluster prod --as ada@example.com
  lemnos access can-i get pods/web --subresource log --in shop --as-group developers
  lemnos access can-i --list --as-service-account kube-system/cilium`,
	}
	o, list := addAccessFlags(cmd, true), cmd.Flags().Bool("list", false, "list the rules instead, and take no arguments")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !*list {
			return takes(2, 2)(cmd, args)
		} else if len(args) > 0 || o.subresource != "" {
			return usagef("--list takes no action")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := a.inquire(cmd, o, args)
		if err != nil {
			return err
		} else if *list {
			return a.listPermissions(q, o.in)
		}
		result := fleet.Cleaned(struct {
			accessQuery
			access.Decision
		}{q.accessQuery, q.explain().Decision})
		if err := a.printAnswer(result, yesOrNo(result.Allowed)+"\n", result.Reason); err != nil || result.Allowed {
			return err
		}
		return exitError{code: exitBlocked}
	}
	return cmd
}

func (a *app) listPermissions(q *inquiry, namespace string) error {
	if q.unusable != nil {
		return q.unusable
	}
	return a.printPermissions(q, q.index.List(*q.User, namespace), "No RBACProfile gives them a rule.")
}

func (a *app) whoCanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "who-can " + accessArguments,
		Short: "List the principals that an RBACProfile allows an action",
		Long: `Who-can lists each profile that allows an action, with its first rule that does. Without
a current snapshot it fails. Other RBAC in the cluster may allow further principals.`,
		Example: "  lemnos access who-can delete deployments --in shop --cluster prod",
		Args:    takes(2, 2),
	}
	o := addAccessFlags(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := a.inquire(cmd, o, args)
		if err != nil {
			return err
		} else if q.unusable != nil {
			return q.unusable
		}
		return a.printPermissions(q, q.index.WhoCan(*q.Action), fmt.Sprintf("No RBACProfile allows anybody to %s.", fleet.Cleaned(q.Action)))
	}
	return cmd
}

func (a *app) accessExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain " + accessArguments,
		Short: "Show the rules behind an answer of can-i",
		Long: `Explain gives the answer of can-i with the rules that allow the action or, after a no,
those for the same resource that do not. It exits with 0 for either answer.`,
		Example: "  lemnos access explain delete pods --in shop --cluster prod --as ada@example.com",
		Args:    takes(2, 2),
	}
	o := addAccessFlags(cmd, true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := a.inquire(cmd, o, args)
		if err != nil {
			return err
		}
		result := fleet.Cleaned(struct {
			accessQuery
			access.Explanation
		}{q.accessQuery, q.explain()})
		return a.printAnswer(result, explanationText(result.accessQuery, result.Explanation))
	}
	return cmd
}

func explanationText(q accessQuery, e access.Explanation) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n\nAction:   %s\n", yesOrNo(e.Allowed), e.Reason, q.Action)
	fmt.Fprintf(&b, "User:     %s\nGroups:   %s\n", cmp.Or(q.User.Name, "(any)"), strings.Join(q.User.Groups, ", "))
	if q.Snapshot != 0 {
		fmt.Fprintf(&b, "Snapshot: %s, version %d\n", q.Cluster, q.Snapshot)
	}
	if len(e.Allowing) > 0 {
		b.WriteString("\nAllowed by:\n" + permissionsText(e.Allowing, ""))
	}
	if len(e.Near) > 0 {
		b.WriteString("\nRules for other verbs, names or namespaces:\n" + permissionsText(e.Near, ""))
	}
	return b.String()
}

func (a *app) printPermissions(q *inquiry, found []access.Permission, none string) error {
	result := fleet.Cleaned(struct {
		accessQuery

		Permissions []access.Permission `json:"permissions"`
	}{q.accessQuery, append([]access.Permission{}, found...)})
	return a.printAnswer(result, permissionsText(result.Permissions, none))
}

func permissionsText(all []access.Permission, none string) string {
	rows := []string{"PRINCIPAL\tPROFILE\tPERMISSIONSET\tRULE"}
	for _, p := range all {
		rows = append(rows, strings.Join([]string{p.Principal.String(), p.Profile, cmp.Or(p.PermissionSet, "-"), p.String()}, "\t"))
	}
	return tableOf(none, rows)
}

// printAnswer follows a text with remarks on standard error, the last of which says how far it goes.
func (a *app) printAnswer(result any, text string, remarks ...string) error {
	err := a.printResult(result, text)
	if err == nil && !a.wantsJSON() {
		fmt.Fprintln(a.Err, strings.Join(append(remarks, accessCovers), "\n"))
	}
	return err
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
