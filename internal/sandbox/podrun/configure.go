package podrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/container"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// configure prepares one run of a container, whose image has the given files.
func (p *pod) configure(c *corev1.Container, image []container.Mount) (container.Spec, error) {
	ctx, cancel := context.WithTimeout(p.wanted, pace.KubeRequest)
	defer cancel()
	env, err := p.environment(ctx, c)
	if err != nil {
		return container.Spec{}, err
	}
	security := p.security(c)
	if *security.RunAsNonRoot && *security.RunAsUser == 0 {
		return container.Spec{}, errors.New("container's runAsUser breaks non-root policy")
	}
	spec := container.Spec{
		Env: p.withImageDefaults(env), WorkingDir: c.WorkingDir, Hostname: p.hostname(),
		User: int(*security.RunAsUser), Group: int(*security.RunAsGroup),
		Root: filepath.Join(p.dir, "root"), ReadOnlyRoot: *security.ReadOnlyRootFilesystem,
		Mounts: append(image,
			container.Mount{Source: filepath.Join(p.dir, "hosts"), Target: "/etc/hosts", ReadOnly: true},
			container.Mount{Source: p.messageFile(c), Target: c.TerminationMessagePath},
		),
	}
	for _, word := range slices.Concat(c.Command, c.Args) {
		spec.Args = append(spec.Args, expand(word, env))
	}
	for _, m := range c.VolumeMounts {
		mount, err := p.mount(m, env)
		if err != nil {
			return container.Spec{}, fmt.Errorf("failed to prepare subPath for volumeMount %q: %w", m.Name, err)
		}
		spec.Mounts = append(spec.Mounts, mount)
	}
	return spec, os.WriteFile(p.messageFile(c), nil, 0o600)
}

func (p *pod) mount(m corev1.VolumeMount, env map[string]string) (mount container.Mount, err error) {
	subPath := cmp.Or(m.SubPath, expand(m.SubPathExpr, env), ".")
	if !filepath.IsLocal(subPath) {
		return mount, errors.New("it must be a relative path without '..'")
	}
	// What comes from the API is read-only, whatever the mount asks for.
	writable := slices.ContainsFunc(p.object.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Name == m.Name && (v.EmptyDir != nil || v.PersistentVolumeClaim != nil && !v.PersistentVolumeClaim.ReadOnly)
	})
	dir := filepath.Join(p.dir, volumesDir, m.Name)
	return container.Mount{Source: filepath.Join(dir, subPath), Target: m.MountPath, ReadOnly: m.ReadOnly || !writable}, ensureWithin(dir, subPath)
}

// security returns the settings that are honoured, none of them nil.
func (p *pod) security(c *corev1.Container) corev1.SecurityContext {
	own, shared := cmp.Or(c.SecurityContext, &corev1.SecurityContext{}), cmp.Or(p.object.Spec.SecurityContext, &corev1.PodSecurityContext{})
	return corev1.SecurityContext{
		RunAsUser:              cmp.Or(own.RunAsUser, shared.RunAsUser, new(int64(imageUser))),
		RunAsGroup:             cmp.Or(own.RunAsGroup, shared.RunAsGroup, new(int64(imageUser))),
		RunAsNonRoot:           cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot, new(false)),
		ReadOnlyRootFilesystem: cmp.Or(own.ReadOnlyRootFilesystem, new(false)),
	}
}

func (p *pod) hostname() string {
	const longest = 63
	name := cmp.Or(p.object.Spec.Hostname, p.object.Name)
	if p.object.Spec.HostNetwork {
		name = p.object.Spec.NodeName
	}
	return strings.TrimRight(name[:min(len(name), longest)], "-.")
}

func (p *pod) messageFile(c *corev1.Container) string { return filepath.Join(p.dir, c.Name+".message") }

// lastWords returns a container's termination message.
func (p *pod) lastWords(c *corev1.Container, logPath string, failed bool) string {
	const longestMessage, longestLog, logLines = 4096, 2048, 80
	text, _ := os.ReadFile(p.messageFile(c)) // a container need not leave one
	if len(text) == 0 && failed && c.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		text, _ = os.ReadFile(logPath)
		text = lastLines(text[max(0, len(text)-longestLog):], logLines)
	}
	return strings.ToValidUTF8(string(text[max(0, len(text)-longestMessage):]), "")
}
