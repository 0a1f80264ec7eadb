package discovery_test

import (
	"fmt"
	"log"

	"github.com/hicam/hicam/discovery"
)

func ExampleHome() {
	reducers := []discovery.Reducer{
		{ID: "r1", Address: "10.0.0.1:8470"},
		{ID: "r2", Address: "10.0.0.2:8470"},
		{ID: "r3", Address: "10.0.0.3:8470"},
	}
	home, _ := discovery.Home(reducers, "application_1735_0001")
	fmt.Println(home.ID)
	// Output: r3
}

func ExampleWatch() {
	watcher, err := discovery.Watch("zk1:2181,zk2:2181/prod", discovery.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer watcher.Close()
	for {
		changed := watcher.Changed()
		if home, ok := discovery.Home(watcher.Reducers(), "application_1735_0001"); ok {
			fmt.Println("send to", home.Address)
			return
		}
		<-changed
	}
}
