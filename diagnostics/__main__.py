from diagnostics.cli.main import main

raise SystemExit(main())
