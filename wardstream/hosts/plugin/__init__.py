"""What the plugins of JavaScript hosts share. The hosts run their TypeScript as it is, so nothing is built."""
