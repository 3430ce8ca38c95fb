"""The public pages. They read stored boards, and never compute one."""
