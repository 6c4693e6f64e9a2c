package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/report/format"
)

const soakKey = "a-key-for-reading-the-metrics"

// soak watches the service's resources through a long run with retries, refusals, dead letters and a short retention.
func (b *bench) soak() error {
	profile, err := b.referenceProfile("soak", "$api_key", soakKey)
	if err != nil {
		return err
	}
	scenario := steady(500, b.Soak) + `
service: {retention: 30s}
endpoints: [{name: mixed, count: 10, rules: [{events: 1%, status: 400}, {events: 0.5%, status: 500}, {attempts: 1, chance: 5%, fault: reset}]}]`

	work, ctx := errgroup.WithContext(context.Background())
	work.Go(func() error {
		_, err := b.run(scenario, "--target", profile)
		return err
	})
	work.Go(func() error {
		began := time.Now()
		for _, fifteenths := range []time.Duration{1, 3, 6, 9, 12, 15} {
			at := b.Soak * fifteenths / 15
			select {
			case <-time.After(time.Until(began.Add(at - time.Second))):
			case <-ctx.Done():
				return nil
			}
			sample, err := b.sampleService()
			if err != nil {
				return err
			}
			b.row("The service after "+format.Duration(at), sample, "")
		}
		return nil
	})
	return work.Wait()
}

var (
	listenFlag = regexp.MustCompile(`--listen=(\S+)`)
	goroutines = regexp.MustCompile(`(?m)^go_goroutines (\d+)`)
)

func (b *bench) sampleService() (string, error) {
	service, address := findService(&process.Process{Pid: int32(os.Getpid())})
	if service == nil {
		return "", errors.New("the service is not running")
	}
	request, _ := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+soakKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	metrics, readErr := io.ReadAll(response.Body)
	memory, memoryErr := service.MemoryInfo()
	descriptors, descriptorsErr := service.NumFDs()
	count := goroutines.FindSubmatch(metrics)
	if err := errors.Join(readErr, memoryErr, descriptorsErr); err != nil || count == nil {
		return "", errors.Join(errors.New("the service's figures cannot be read"), err)
	}

	var stored int64
	files, _ := filepath.Glob(filepath.Join(b.dir, "*", ".scratch", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stored += info.Size()
		}
	}
	return fmt.Sprintf("%s resident, %s goroutines, %d descriptors, %s of database and log",
		format.Bytes(int64(memory.RSS)), count[1], descriptors, format.Bytes(stored)), nil
}

// findService looks below a process, deepest first, for the one with a --listen flag.
func findService(parent *process.Process) (service *process.Process, address string) {
	children, _ := parent.Children()
	for _, child := range children {
		if service, address = findService(child); service != nil {
			return service, address
		}
		line, _ := child.Cmdline()
		if match := listenFlag.FindStringSubmatch(line); match != nil {
			return child, match[1]
		}
	}
	return nil, ""
}
