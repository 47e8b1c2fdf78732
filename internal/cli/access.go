package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/compiler/bootstrap"
	"lemnos.dev/lemnos/internal/compiler/component"
	"lemnos.dev/lemnos/internal/fleet"
)

const accessCovers = "This covers only rights given by RBACProfiles, not other RBAC in the cluster."

func (a *app) accessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Ask who may do what on a cluster, and why",
		Long: `Access answers from a cluster's PermissionSnapshot, which it reads from the management
cluster. It knows only the rights given by RBACProfiles, not other RBAC in the cluster.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.canICommand(), a.whoCanCommand(), a.accessExplainCommand())
	return cmd
}

// accessOptions are the flags of the access commands.
type accessOptions struct {
	where                    *fleet.Options
	cluster, in, subresource string
	management               bool

	aboutUser     bool
	user, account string
	groups        []string
}

func addAccessFlags(cmd *cobra.Command, aboutUser bool) *accessOptions {
	o, f := &accessOptions{where: addManagementFlags(cmd), aboutUser: aboutUser}, cmd.Flags()
	f.Lookup("namespace").Usage = "find the cluster in the management cluster's `NAMESPACE` (default: the context's)"
	f.StringVar(&o.cluster, "cluster", "", "ask about the TalosCluster `NAME` (default: the only one with a snapshot)")
	f.BoolVar(&o.management, "management", false, "ask about the management cluster; -n then defaults to "+bootstrap.DefaultNamespace)
	f.StringVar(&o.in, "in", "", "ask about `NAMESPACE` inside that cluster (default: the whole cluster)")
	f.StringVar(&o.subresource, "subresource", "", "ask about the subresource `NAME`, such as log or scale")
	if aboutUser {
		f.StringVar(&o.user, "as", "", "ask about `USER` (default: you, as the management cluster knows you)")
		f.StringArrayVar(&o.groups, "as-group", nil, "ask about a member of `GROUP`; can be repeated")
		f.StringVar(&o.account, "as-service-account", "", "ask about the ServiceAccount `NAMESPACE/NAME`")
	}
	return o
}

func (o *accessOptions) check(cmd *cobra.Command) error {
	namespace, name, _ := strings.Cut(o.account, "/")
	switch {
	case o.management && o.cluster != "":
		return usagef("give --cluster or --management, not both")
	case o.cluster != "" && !component.IsLabel(o.cluster):
		return usagef("--cluster takes the name of a TalosCluster, and -n its namespace")
	case o.in != "" && !component.IsLabel(o.in):
		return usagef("--in takes the name of a namespace; for the whole cluster, leave it out")
	case o.user != "" && o.account != "":
		return usagef("give --as or --as-service-account, not both")
	case o.account != "" && (!component.IsLabel(namespace) || name == "" || strings.ContainsAny(name, "/:")):
		return usagef("--as-service-account takes NAMESPACE/NAME")
	}
	// A script's unset variable must not turn the question into one about somebody else.
	return noEmptyFlags(cmd, "as", "as-service-account", "cluster", "in")
}

func noEmptyFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	return nil
}

// accessQuery begins the result of each access command.
type accessQuery struct {
	Cluster  string         `json:"cluster,omitempty"`
	Snapshot int64          `json:"snapshot,omitempty"`
	User     *access.User   `json:"user,omitempty"`
	Action   *access.Action `json:"action,omitempty"`
	Covers   string         `json:"covers"`
}

// inquiry is a question, and what can answer it.
type inquiry struct {
	accessQuery

	index *access.Index
	// unusable says why the index is empty, if there is no current snapshot.
	unusable error
}

// inquire reads the snapshot. With no arguments, the question has no action.
func (a *app) inquire(cmd *cobra.Command, o *accessOptions, args []string) (*inquiry, error) {
	action, err := o.action(args)
	if err = cmp.Or(o.check(cmd), err); err != nil {
		return nil, err
	}
	where, cluster := *o.where, o.cluster
	if o.management {
		where.Namespace, cluster = cmp.Or(where.Namespace, bootstrap.DefaultNamespace), accessv1.ManagementSnapshot
	}
	client, err := fleet.New(where)
	if err != nil {
		return nil, err
	}
	p, err := client.Permissions(cmd.Context(), cluster, a.Now())
	if err != nil {
		return nil, err
	}
	q := &inquiry{accessQuery{Cluster: p.Cluster, Snapshot: p.Version, Action: action, Covers: accessCovers}, access.NewIndex(p.Profiles), p.Unusable}
	if action != nil && action.Path == "" {
		if err := a.resolveResource(action, p.Profiles); err != nil {
			return nil, err
		}
	}
	if o.aboutUser {
		q.User, err = a.userOf(cmd.Context(), client, o)
	}
	return q, err
}

func (a *app) userOf(ctx context.Context, client *fleet.Client, o *accessOptions) (*access.User, error) {
	u := access.User{Name: o.user, Groups: o.groups}
	switch {
	case o.account != "":
		u.Name = "system:serviceaccount:" + strings.Replace(o.account, "/", ":", 1)
	case u.Name == "system:anonymous" || slices.Contains(u.Groups, "system:unauthenticated"):
		u.Groups = slices.Compact(slices.Sorted(slices.Values(append(u.Groups, "system:unauthenticated"))))
		return &u, nil
	case u.Name == "" && len(u.Groups) == 0:
		u, err := client.User(ctx)
		if shown := fleet.Cleaned(u); err == nil {
			fmt.Fprintf(a.Err, "Asking about you, whom the management cluster knows as %s, in %s. For somebody else, use --as.\n", shown.Name, cmp.Or(strings.Join(shown.Groups, ", "), "no group"))
		}
		return &u, err
	}
	return new(u.Authenticated()), nil
}

// explain denies if there is no current snapshot.
func (q *inquiry) explain() access.Explanation {
	if q.unusable != nil {
		return access.Explanation{Decision: access.Decision{Reason: "Nothing is allowed, since " + q.unusable.Error()}}
	}
	return q.index.Explain(*q.User, *q.Action)
}
