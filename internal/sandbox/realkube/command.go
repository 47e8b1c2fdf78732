package realkube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// command collects a program's flags and the files they name. It keeps the
// errors of doing so for run to return.
type command struct {
	host  *Kubernetes
	name  string
	path  string
	flags map[string]string
	env   []string
	err   error
}

func (k *Kubernetes) command(name, image string, flags map[string]string) *command {
	return &command{host: k, name: name, path: k.provider.programs.forImage(name, image), flags: flags, env: k.provider.egress.environment()}
}

// file writes content and points flag at it.
func (c *command) file(flag string, content []byte) {
	dir := filepath.Join(c.host.dir, c.name)
	c.flags[flag] = filepath.Join(dir, flag)
	c.err = errors.Join(c.err, os.MkdirAll(dir, 0o700), os.WriteFile(c.flags[flag], content, 0o600))
}

func (c *command) yamlFile(flag string, document any) {
	content, err := yaml.Marshal(document)
	c.err = errors.Join(c.err, err)
	c.file(flag, content)
}

// issue points two flags at a new certificate from ca and its key.
func (c *command) issue(certFlag, keyFlag string, ca *pki.Pair, req pki.Request) {
	req.Lifetime = pki.Year
	pair, err := pki.Issue(ca, req)
	if err != nil {
		c.err = errors.Join(c.err, fmt.Errorf("--%s: %w", certFlag, err))
		return
	}
	c.file(certFlag, pair.Crt)
	c.file(keyFlag, pair.Key)
}

// additiveFlags take a config's value in addition to Talos's own.
var additiveFlags = []string{"api-audiences", "authorization-mode", "controllers", "enable-admission-plugins", "feature-gates"}

// withheldFlags are parts of the names of flags that would make a program bind
// or dial somewhere else.
var withheldFlags = []string{
	"address", "cloud-", "egress", "endpoint-reconciler", "etcd-", "kubeconfig", "leader-elect", "master",
	"oidc-", "peer-", "routing", "secure-port", "signing-endpoint", "tracing", "webhook",
	"-config", "-dir", "-file", "-path", "-key", "-certificate",
}

// extend adds a config's extraArgs, except those that name a file on the node,
// which does not exist here, and those that the sandbox must control.
func (c *command) extend(extra map[string]string) {
	for flag, value := range extra {
		withheld := flag != "runtime-config" && slices.ContainsFunc(withheldFlags, func(part string) bool { return strings.Contains(flag, part) })
		switch {
		case withheld || flag == "config" || strings.Contains(flag, "=") || strings.HasPrefix(value, "/"):
		case slices.Contains(additiveFlags, flag) && c.flags[flag] != "":
			values := strings.Split(c.flags[flag], ",")
			for v := range strings.SplitSeq(value, ",") {
				if !slices.Contains(values, v) {
					values = append(values, v)
				}
			}
			c.flags[flag] = strings.Join(values, ",")
		default:
			c.flags[flag] = value
		}
	}
}

// run blocks until the program exits, which is always an error. It kills the
// program when ctx ends.
func (c *command) run(ctx context.Context) error {
	if c.err != nil {
		return fmt.Errorf("prepare %s: %w", c.name, c.err)
	}
	log, err := os.OpenFile(filepath.Join(c.host.dir, c.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.CommandContext(ctx, c.path)
	for _, flag := range slices.Sorted(maps.Keys(c.flags)) {
		cmd.Args = append(cmd.Args, "--"+flag+"="+c.flags[flag])
	}
	cmd.Dir, cmd.Env = c.host.dir, c.env
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()

	// The kernel kills the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return fmt.Errorf("%s exited", c.name)
}
