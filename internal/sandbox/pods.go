package sandbox

import (
	"context"
	"path/filepath"

	"k8s.io/client-go/rest"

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
			Prepare: s.prepareManagement,
		})
	}
	if err != nil {
		return err
	}
	return s.startKubeadm(ctx)
}

func (s *Sandbox) prepareManagement(ctx context.Context, admin *rest.Config) error {
	if err := s.startKubeVirt(ctx, admin); err != nil || !s.options.Kamaji {
		return err
	}
	return s.startKamaji(ctx, admin)
}

// Pod returns the process of the pod "namespace/name", in whichever cluster it runs.
func (s *Sandbox) Pod(name string) (podrun.Process, error) {
	runtimes := []*podrun.Runtime{s.site.Pods}
	if s.Management != nil {
		runtimes = append(runtimes, s.Management.Pods)
	}
	if s.Kubeadm != nil {
		runtimes = append(runtimes, s.Kubeadm.Pods)
	}
	return podrun.Find(name, runtimes...)
}

func (s *Sandbox) killPod(name string) error {
	process, err := s.Pod(name)
	if err == nil {
		s.options.Log.Info("fault "+killPod, "pod", name)
		process.Kill()
	}
	return err
}
