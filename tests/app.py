"""AppTest runs a script, while dashboard.py only defines the app."""

import dashboard

dashboard.main()
