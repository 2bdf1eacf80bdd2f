"""The engines that Signoff is compared with. Each runs in a process of its own."""
