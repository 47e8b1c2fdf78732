package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/adopt"
	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

type importLiveOptions struct {
	*importOptions
	talosconfig, context, talos string
	endpoints, nodes, leaveOut  []string
	secretsOnly                 bool
	timeout                     time.Duration
}

// found is the nodes to import.
type found struct {
	nodes     []adopt.Node
	endpoints []string
	warnings  diag.List
}

func (a *app) importLiveCommand() *cobra.Command {
	o := &importLiveOptions{}
	cmd := &cobra.Command{
		Use:   "live (--talosconfig FILE | CONFIG...)",
		Short: "Write a cluster file from a running cluster, or from its machine configs",
		Long: `Import live recovers a cluster's secrets, versions, images and patches from its
nodes, or from machine config files. It finds the nodes by itself, and only reads.

It writes nothing unless the result renders to the config of every node, so the
first plan is empty. A cluster that it cannot represent is refused with the reason.`,
		Example: `  lemnos import live --talosconfig ~/.talos/config --dir prod
  lemnos import live --talosconfig ~/.talos/config --secrets-only
  lemnos import live controlplane.yaml worker.yaml --dir prod \
    --node controlplane=192.0.2.11,192.0.2.12,192.0.2.13 --node worker=192.0.2.21`,
		Args: func(cmd *cobra.Command, args []string) error {
			if (o.talosconfig == "") == (len(args) == 0) {
				return usagef("import live takes either --talosconfig or machine config files")
			}
			for _, flag := range []string{"context", "endpoint", "leave-out"} {
				if len(args) > 0 && cmd.Flags().Changed(flag) {
					return usagef("--%s needs --talosconfig", flag)
				}
			}
			if len(args) == 0 && o.talos != "" {
				return usagef("--talos is for machine config files: running nodes say which Talos they have")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.importLive(cmd.Context(), o, args) },
	}
	o.importOptions = addImportFlags(cmd)
	f := cmd.Flags()
	f.StringVar(&o.talosconfig, "talosconfig", "", "find and read the nodes with the admin credentials in `FILE`")
	f.StringVar(&o.context, "context", "", "use the talosconfig's context `NAME` rather than its current one")
	f.StringSliceVar(&o.endpoints, "endpoint", nil, "reach the cluster at `HOST` rather than at the talosconfig's endpoints; can be repeated")
	f.StringArrayVar(&o.nodes, "node", nil, "also import the node at `ADDRESS`; with files, NAME=ADDRESS[,ADDRESS] says where the nodes of a file are; can be repeated")
	f.StringSliceVar(&o.leaveOut, "leave-out", nil, "do not import the `NODE` with this name or address; can be repeated")
	f.StringVar(&o.talos, "talos", "", "with files, the Talos `VERSION` that the nodes run (default: that of each file's installer)")
	f.BoolVar(&o.secretsOnly, "secrets-only", false, "write only the secrets")
	f.DurationVar(&o.timeout, "timeout", 10*time.Minute, "stop looking for nodes after this long; 0 for no limit")
	return cmd
}

func (a *app) importLive(ctx context.Context, o *importLiveOptions, paths []string) error {
	draft := &scaffold.Draft{Dir: o.Dir, Encryption: o.Encryption}
	if !o.secretsOnly {
		draft.Cluster = &v1alpha1.TalosCluster{}
	}
	if err := draft.Check(true).Err(); err != nil {
		return err
	}

	var (
		in  found
		err error
	)
	if len(paths) > 0 {
		in, err = o.readConfigs(paths)
	} else {
		in, err = o.survey(ctx, a.Now())
	}
	if err != nil {
		return err
	}

	var warnings diag.List
	if o.secretsOnly {
		draft.Secrets, err = adopt.Secrets(in.nodes)
	} else {
		draft, warnings, err = adopt.Import(in.nodes, adopt.Options{Dir: o.Dir, TalosEndpoints: in.endpoints, Encrypted: draft.Encrypts()})
	}
	if err != nil {
		return err
	}
	draft.Encryption = o.Encryption
	return a.finishImport(draft, append(in.warnings, warnings...))
}

func (o *importLiveOptions) survey(ctx context.Context, now time.Time) (found, error) {
	current, access, err := readTalosContext(o.talosconfig, o.context, now)
	if err != nil {
		return found{}, fmt.Errorf("read the talosconfig %s: %w", o.talosconfig, err)
	}
	options := engine.SurveyOptions{Access: access, Endpoints: current.Endpoints, Nodes: current.Nodes, LeaveOut: o.leaveOut}
	if len(o.endpoints) > 0 {
		options.Endpoints = o.endpoints
	}
	for _, list := range o.nodes {
		if strings.Contains(list, "=") {
			return found{}, usagef("--node %s: with --talosconfig, write only the address", list)
		}
		options.Nodes = append(options.Nodes, strings.Split(list, ",")...)
	}
	if len(options.Endpoints)+len(options.Nodes) == 0 {
		return found{}, usagef("the talosconfig names no endpoint or node: pass the address of a control plane with --endpoint")
	}

	ctx, cancel := (&liveOptions{timeout: o.timeout}).withTimeout(ctx)
	defer cancel()
	survey, err := engine.TakeSurvey(ctx, options)
	if err != nil {
		return found{}, err
	}

	in := found{endpoints: survey.Endpoints}
	for _, m := range survey.Machines {
		in.nodes = append(in.nodes, adopt.Node{Machine: m.Machine, Schematic: m.Schematic})
	}
	for _, m := range survey.Missing {
		if m.Machine != nil && o.secretsOnly {
			in.nodes = append(in.nodes, adopt.Node{Machine: m.Machine})
		}
	}
	in.warnings = o.gaps(survey)
	return in, in.warnings.Err()
}

// gaps reports the machines that a survey has not read.
func (o *importLiveOptions) gaps(survey *engine.Survey) (problems diag.List) {
	for _, m := range survey.Missing {
		if m.Machine != nil && o.secretsOnly {
			continue
		}
		d := diag.Errorf("", "%s, known from %s, cannot be read: %s", m.Name, m.Source, m.Problem).
			WithFix("Bring it back, or pass --leave-out %s. Lemnos then lists it as unmanaged.", shellWord(m.Name))
		if o.secretsOnly {
			d.Severity, d.Fix = diag.Warning, "Its secrets were not compared with the others'."
		}
		problems.Add(d)
	}
	for _, entry := range survey.Unmatched {
		problems.Add(diag.Warnf("--leave-out", "the cluster has no node %s", entry).WithFix("Check its spelling."))
	}
	if survey.Unlisted != "" && !o.secretsOnly {
		problems.Add(diag.Warnf("", "workers may be missing, since discovery is off and Kubernetes cannot be asked: %s", survey.Unlisted).
			WithFix("If any is, import again with --node ADDRESS for each."))
	}
	return problems
}

func (o *importLiveOptions) readConfigs(paths []string) (in found, err error) {
	var talos version.Version
	if o.talos != "" {
		if talos, err = version.Parse(o.talos); err != nil {
			return in, usagef("--talos: %v", err)
		}
	}
	placements, err := parsePlacements(o.nodes)
	if err != nil {
		return in, err
	}

	var configs []adopt.File
	for _, path := range paths {
		data, err := files.Read(path, yamldoc.MaxSize)
		if data = yamldoc.Normalize(data); err == nil && sops.IsEncrypted(data) {
			data, err = sops.Decrypt(data)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
			err = pathErr.Err
		}
		if err != nil {
			return in, fmt.Errorf("read the machine config %s: %w", path, err)
		}
		configs = append(configs, adopt.File{Path: path, Data: data})
	}
	if in.nodes, err = adopt.ReadFiles(configs); err != nil || o.secretsOnly {
		return in, err
	}
	in.nodes, in.warnings, err = adopt.Place(in.nodes, placements, talos)
	return in, err
}

func parsePlacements(flags []string) ([]adopt.Placement, error) {
	var placements []adopt.Placement
	for _, flag := range flags {
		name, list, ok := strings.Cut(flag, "=")
		if !ok || name == "" {
			return nil, usagef("--node %s: with files, write NAME=ADDRESS, where NAME is a file or the hostname in it", flag)
		}
		p := adopt.Placement{Name: name}
		for text := range strings.SplitSeq(list, ",") {
			address, err := netip.ParseAddr(strings.Trim(text, " []"))
			if err != nil {
				return nil, usagef("--node %s: %q is not an IP address", flag, text)
			}
			p.Addresses = append(p.Addresses, address.Unmap())
		}
		placements = append(placements, p)
	}
	return placements, nil
}
