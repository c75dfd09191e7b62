"""Opens, shows and summarizes a workspace's threads and facts. None sees another workspace's."""
