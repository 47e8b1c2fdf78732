package sandbox

import (
	"context"
	"path/filepath"

	"lemnos.dev/lemnos/internal/sandbox/management"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// killPod is the one fault that strikes a pod and not a host.
const killPod = "kill-pod"

// startPods prepares every place where a pod can really run.
func (s *Sandbox) startPods(ctx context.Context) (err error) {
	o := s.options
	if !o.Light {
		if s.site.Pods, err = podrun.NewRuntime(o.Lemnosd, filepath.Join(o.Dir, "sandbox-pods"), s.addresses); err != nil {
			return err
		}
	}
	if o.Management {
		s.Management, err = management.Start(ctx, management.Options{
			Dir: filepath.Join(o.Dir, "sandbox-management"), Programs: o.Programs, Lemnosd: o.Lemnosd, Log: o.Log,
			Prepare: s.startKubeVirt,
		})
	}
	return err
}

// Pod returns the process of the pod "namespace/name", in whichever cluster it runs.
func (s *Sandbox) Pod(name string) (podrun.Process, error) {
	if s.Management == nil {
		return podrun.Find(name, s.site.Pods)
	}
	return podrun.Find(name, s.site.Pods, s.Management.Pods)
}

func (s *Sandbox) killPod(name string) error {
	process, err := s.Pod(name)
	if err == nil {
		s.options.Log.Info("fault "+killPod, "pod", name)
		process.Kill()
	}
	return err
}
